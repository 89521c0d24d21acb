//! The steps from a source to a document: read, parse, apply overlays, gather other files.

use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use serde_json::Value;
use url::Url;

use super::{
    document::Document,
    duplicates, expansion,
    files::{self, RefRoot},
    flaw::{Flaws, Unusable, printable},
    linker::Linker,
    outline::Level,
    overlay::{self, Overlay},
    recognise, text,
    tree::Tree,
    yaml::AliasAllowance,
};
use crate::base::{
    error::{OpenApiError, Result},
    setting::Setting,
};

const PARALLEL_FETCHES: usize = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// The folder that file references may reach, if not the document's own.
    pub ref_root: Option<PathBuf>,
    pub overlays: Vec<Overlay>,
}

pub(crate) enum Source<'a> {
    Text(&'a str),
    File(&'a Path),
    /// What the URL `asked` gave, from `found` after any redirects.
    Fetched {
        asked: Url,
        found: Url,
        bytes: Vec<u8>,
    },
}

/// `name` is the document's.
fn to_error(why: Unusable, name: Option<&str>) -> OpenApiError {
    match why {
        Unusable::Unreadable(reason) => unreadable(name, &reason),
        Unusable::Removal(reason) => OpenApiError::invalid("remove", printable(&reason)),
    }
}

/// Loads without the network, so a remote `$ref` becomes a flaw.
pub(crate) fn load(source: Source<'_>, options: &Options) -> Result<Document> {
    checked(link_offline(open(source, options)?), options)
}

/// Loads through `fetch`, which gives the final URL and the bytes of each remote `$ref`. It
/// decides what may be fetched; its error becomes a flaw, so that should name the setting that
/// would allow it.
pub(crate) async fn load_with<F, Fut>(
    source: Source<'_>,
    options: &Options,
    fetch: F,
) -> Result<Document>
where
    F: Fn(Url) -> Fut,
    Fut: Future<Output = Result<(Url, Vec<u8>)>>,
{
    let mut linker = open(source, options)?;
    loop {
        let wanted = linker.wanted(PARALLEL_FETCHES);
        if wanted.is_empty() {
            return checked(linker.finish(), options);
        }
        let fetches: Vec<Fut> = wanted.iter().cloned().map(&fetch).collect();
        let answers = join_all(fetches).await;
        for (address, answer) in wanted.into_iter().zip(answers) {
            linker.supply(address, answer.map_err(|error| error.to_string()));
        }
    }
}

impl Document {
    /// A value past the limits gives an empty document, with the reason as its flaw.
    pub fn from_value(value: &Value) -> Self {
        let link = |tree| link_offline(Linker::new(tree, no_url(), None, Flaws::default()));
        let whole = Tree::new(value.to_string(), Level::Root).map(link);
        whole.and_then(|whole| expansion::check(&whole).map(|()| whole)).unwrap_or_else(|reason| {
            let empty = link(Tree::default());
            empty.report_lost("", reason);
            empty
        })
    }
}

fn open(source: Source<'_>, options: &Options) -> Result<Linker> {
    match source {
        Source::Text(text) => {
            let (tree, flaws) =
                prepare(Ok(text.into()), options).map_err(|why| to_error(why, None))?;
            without_folder(tree, flaws, options)
        }
        Source::File(path) => from_file(path, options),
        Source::Fetched { asked, found, bytes } => from_url(asked, found, bytes, options),
    }
}

fn from_file(path: &Path, options: &Options) -> Result<Linker> {
    let (tree, flaws) = prepare(text::decode(files::read(path)?), options)
        .map_err(|why| to_error(why, Some(&path.display().to_string())))?;
    // A pipe lies in no folder, so it is treated like text.
    let real = path.canonicalize().ok().filter(|real| real.is_file());
    let place = real.as_deref().and_then(|real| Url::from_file_path(real).ok().zip(real.parent()));
    let Some((url, folder)) = place else {
        return without_folder(tree, flaws, options);
    };
    let root = RefRoot::new(options.ref_root.as_deref().unwrap_or(folder))?;
    Ok(Linker::new(tree, url, Some(root), flaws))
}

fn without_folder(tree: Tree, flaws: Flaws, options: &Options) -> Result<Linker> {
    let root = options.ref_root.as_deref().map(RefRoot::new).transpose()?;
    let url = root.as_ref().and_then(RefRoot::url).unwrap_or_else(no_url);
    Ok(Linker::new(tree, url, root, flaws))
}

fn from_url(asked: Url, mut real: Url, bytes: Vec<u8>, options: &Options) -> Result<Linker> {
    // The query and the user info may hold a secret.
    let name = asked.origin().ascii_serialization() + asked.path();
    let (tree, flaws) =
        prepare(text::decode(bytes), options).map_err(|why| to_error(why, Some(&name)))?;
    real.set_fragment(None);
    Ok(Linker::new(tree, real, None, flaws))
}

/// The main file as the later stages should see it.
fn prepare(text: Result<String, String>, options: &Options) -> Result<(Tree, Flaws), Unusable> {
    let flaws = Flaws::default();
    let tree = text::parse(text?, Level::Root, &mut AliasAllowance::new())?;
    recognise::require_openapi(tree.root(), &flaws)?;
    let tree = duplicates::deduplicate(tree, &flaws)?;
    Ok((overlay::apply_all(tree, &options.overlays, &flaws)?, flaws))
}

fn link_offline(mut linker: Linker) -> Document {
    let setting = Setting::AllowHost;
    while let Some(address) = linker.wanted(1).pop() {
        let advice =
            format!("load the document with `Loader::load`, and allow the host with {setting}");
        linker.supply(address, Err(format!("it is remote; {advice}")));
    }
    linker.finish()
}

/// The address of a document that came from no file and no URL.
fn no_url() -> Url {
    Url::parse("file:///").expect("the constant is a URL")
}

fn checked(document: Document, options: &Options) -> Result<Document> {
    expansion::check(&document).map_err(|reason| unreadable(None, &reason))?;
    overlay::require_removed(&document, &options.overlays).map_err(|why| to_error(why, None))?;
    Ok(document)
}

fn unreadable(name: Option<&str>, reason: &str) -> OpenApiError {
    let message = name.map_or_else(|| reason.into(), |name| format!("{name}: {reason}"));
    OpenApiError::ParseError(printable(&message))
}
