//! Reads secrets from the environment, and finds those that are written out in settings.
//! No message here repeats what might be a secret.

use std::{collections::BTreeSet, env};

use clap::Args;
use turbomcp_openapi::{Header, reqwest::Url};

use super::{
    HttpSettings, Settings,
    values::{pair, variables_in, with_dollars},
    variables::{is_safe_to_show, is_unexpanded},
};
use crate::cli::failure::{Failure, Result};

/// Whether the value name of this key's flag, such as `SCHEME=VAR`, ends in one of `kinds`.
pub(super) fn has_value_name(key: &str, kinds: &[&str]) -> bool {
    let flags = Settings::augment_args(HttpSettings::augment_args(clap::Command::new("")));
    let flag = flags.get_arguments().find(|flag| flag.get_long() == Some(key));
    let mut names = flag.and_then(|flag| flag.get_value_names()).into_iter().flatten();
    names.any(|name| kinds.iter().any(|kind| name.ends_with(kind)))
}

fn scheme_and_variable<'a>(flag: &str, entry: &'a str) -> Result<(&'a str, &'a str)> {
    let form = "SCHEME=VAR: a security scheme of the document (`check` lists them), and the name \
                of the environment variable that holds its secret";
    let (scheme, variable) = pair(flag, form, entry)?;
    if is_safe_to_show(variable) {
        return Ok((scheme, variable));
    }
    Err(Failure::usage(format!(
        "{flag}: what follows `=` names no environment variable (it is not shown, in case it is \
         the secret itself); export the secret, say as API_TOKEN, and write {flag} \
         SCHEME=API_TOKEN, without a `$`"
    )))
}

/// The name of a header that carries a credential, if its value is written out.
fn written_credential(line: &str) -> Option<&str> {
    let (name, value) = line.split_once(':')?;
    let is_credential = Header::is_credential(name, value) || value.trim().starts_with("Bearer ");
    (is_credential && variables_in(line).is_empty()).then_some(name.trim())
}

fn holds_a_credential(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| {
        let in_query = url.query_pairs().any(|(name, value)| Header::is_credential(&name, &value));
        in_query || url.password().is_some() || !url.username().is_empty()
    })
}

/// Whether the query may grant access by itself, as that of a presigned URL does.
fn may_grant_access(url: &str) -> bool {
    let is_grant = |name: &str| {
        ["sig", "code"].contains(&name) || name.ends_with("signature") || name.ends_with("key")
    };
    Url::parse(url)
        .is_ok_and(|url| url.query_pairs().any(|(name, _)| is_grant(&name.to_lowercase())))
}

fn variable_for(prefix: &str, header: &str) -> String {
    let words = header.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("{prefix}_{words}")
}

/// A URL without the parts that can hold a secret. Any other text stays as it is.
pub fn redact_url(place: &str) -> String {
    let Some(mut url) = Url::parse(place).ok().filter(Url::has_host) else {
        return place.to_owned();
    };
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.into()
}

/// The scheme of `SCHEME=VAR`, and the value of its variable.
pub(super) fn secret<'a>(
    flag: &str,
    entry: &'a str,
    uses_placeholders: bool,
) -> Result<(&'a str, String)> {
    let (scheme, variable) = scheme_and_variable(flag, entry)?;
    let fault = match env::var(variable) {
        Ok(text) if is_unexpanded(variable, &text) && !uses_placeholders => "is not set",
        Ok(secret) if !secret.trim().is_empty() => return Ok((scheme, secret)),
        _ if uses_placeholders => return Ok((scheme, "user:password".to_owned())),
        Ok(_) => "is empty",
        Err(env::VarError::NotPresent) => "is not set",
        Err(env::VarError::NotUnicode(_)) => "is not UTF-8",
    };
    Err(Failure::usage(format!(
        "{flag}: the environment variable {variable} {fault}; export it, or set it in the \
             `env` of the client that starts this server"
    )))
}

impl Settings {
    /// The environment variables that these settings read.
    pub fn variables(&self) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::from_iter(self.aws_variables());
        for (key, value) in self.entries()? {
            let text = value.as_str().unwrap_or_default();
            if has_value_name(&key, &["HEADER"]) {
                names.extend(variables_in(text));
            } else if has_value_name(&key, &["VAR"]) {
                names.insert(scheme_and_variable(&format!("--{key}"), text)?.1.to_owned());
            }
        }
        Ok(names)
    }

    /// Refuses a secret that is written out, for settings that are kept in a file.
    pub fn refuse_written_secrets(&self) -> Result<()> {
        let mut headers = self.header.iter().chain(&self.spec_header);
        if let Some(name) = headers.find_map(|line| written_credential(line)) {
            return Err(Failure::usage(format!(
                "the header `{name}` has its secret written out; put the secret in an environment \
                 variable, and write ${{VAR}} in its place"
            )));
        }
        let urls = [
            (&self.spec, "the document's URL", "--spec-header"),
            (&self.base_url, "the base URL", "--auth or --header"),
            (&self.proxy, "the proxy's URL", "HTTPS_PROXY and --proxy env"),
        ];
        match urls.iter().find(|(url, ..)| url.as_deref().is_some_and(holds_a_credential)) {
            Some((_, what, instead)) => Err(Failure::usage(format!(
                "{what} holds a credential, which must not be kept in a file; give it with \
                 {instead}"
            ))),
            None => Ok(()),
        }
    }

    /// Replaces each credential that is written out in a header with a variable, and gives the
    /// name of each such header with its variable.
    pub fn move_secrets_to_variables(&mut self) -> Vec<(String, String)> {
        let mut moved = Vec::new();
        for (prefix, lines) in [("API", &mut self.header), ("SPEC", &mut self.spec_header)] {
            for line in lines {
                let Some(name) = written_credential(line).map(str::to_owned) else { continue };
                let variable = variable_for(prefix, &name);
                *line = format!("{name}: ${{{variable}}}");
                moved.push((name, variable));
            }
        }
        moved
    }

    /// Takes out whatever may be a secret. This is stricter than the rule for files, since a model
    /// reads the `login` command.
    pub(super) fn hide_secrets(&mut self) {
        self.move_secrets_to_variables();
        for line in &mut self.spec_header {
            let name = line.split(':').next().unwrap_or_default().trim().to_owned();
            if Header::is_secret_name(&name) && variables_in(line).is_empty() {
                *line = format!("{name}: ${{{}}}", variable_for("SPEC", &name));
            }
        }
        for entry in &mut self.oauth_param {
            if let [scheme, name, value] = *entry.splitn(3, '=').collect::<Vec<_>>()
                && Header::is_credential(name, value)
            {
                *entry = format!("{scheme}={name}=<{name}>");
            }
        }
        // A proxy may be written without its scheme.
        if let Some(proxy) =
            self.proxy.as_mut().filter(|it| it.contains('@') && !it.contains("://"))
        {
            proxy.insert_str(0, "http://");
        }
        let urls = [&mut self.spec, &mut self.base_url, &mut self.proxy].into_iter().flatten();
        urls.filter(|url| holds_a_credential(url) || may_grant_access(url))
            .for_each(|url| *url = redact_url(url));
    }

    /// Writes the headers' variables as `{env:VAR}`, which no client expands.
    pub fn escape_variables(&mut self) {
        for line in self.header.iter_mut().chain(&mut self.spec_header) {
            *line = with_dollars(line).replace("${", "{env:");
        }
    }
}
