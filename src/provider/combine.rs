//! Makes a handler of one provider, or of several under their prefixes.

use super::OpenApiProvider;
use crate::{
    OpenApiError, Result,
    catalog::{Mode, verify_settings},
    engine::OpenApiHandler,
    search,
};

const MAX_PREFIX_LENGTH: usize = 24;

impl OpenApiHandler {
    pub(super) fn of_one(provider: &OpenApiProvider) -> Self {
        Self::of_all(std::slice::from_ref(provider), provider.options.mode())
    }

    fn of_all(providers: &[OpenApiProvider], mode: Mode) -> Self {
        let apis =
            providers.iter().map(|it| (it.service().clone(), it.options.interceptors.clone()));
        search::with_mode(Self::new(apis), mode)
    }

    /// Serves several APIs under one listing and one search. Each keeps its own settings and
    /// credentials. Its names become `{prefix}_{name}`, and its URIs `openapi://{prefix}/get/…`.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter) for a prefix that is no short word, or
    /// whose names could be taken for another's.
    pub fn combine(apis: Vec<(String, OpenApiProvider)>, mode: Mode) -> Result<Self> {
        let prefixes: Vec<_> = apis.iter().map(|(prefix, _)| prefix.as_str()).collect();
        for prefix in &prefixes {
            check_prefix(prefix, &prefixes)
                .map_err(|why| OpenApiError::InvalidParameter((*prefix).to_owned(), why))?;
        }
        let prefixed = |(prefix, provider): (String, OpenApiProvider)| {
            provider.changed(|options| options.exposure.prefix = prefix)
        };
        Ok(Self::of_all(&apis.into_iter().map(prefixed).collect::<Vec<_>>(), mode))
    }

    /// [`OpenApiProvider::verify_settings`] for all its APIs. A pattern, tag or rule that several of
    /// them have needs a match in only one.
    ///
    /// # Errors
    ///
    /// As [`OpenApiProvider::verify_settings`].
    pub fn verify_settings(&self) -> Result<()> {
        let apis = self.services().map(|it| &*it.catalog).filter(|it| it.all().next().is_some());
        verify_settings(&apis.collect::<Vec<_>>())
    }
}

fn check_prefix(prefix: &str, all: &[&str]) -> Result<(), String> {
    let is_word = prefix.starts_with(|c: char| c.is_ascii_alphabetic())
        && prefix.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
        && prefix.len() <= MAX_PREFIX_LENGTH;
    let lead = format!("{prefix}_");
    if !is_word {
        Err(format!(
            "a prefix starts with a letter, and has up to {MAX_PREFIX_LENGTH} letters, digits, `_` or `-`"
        ))
    } else if all.iter().filter(|other| format!("{other}_").starts_with(&lead)).count() > 1 {
        Err(format!("another API's names also start with `{lead}`; choose another prefix"))
    } else {
        Ok(())
    }
}
