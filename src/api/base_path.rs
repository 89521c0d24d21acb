//! Compares a base URL that the user gave with the base path that the document has.

use url::Url;

use super::{Api, Place, server};

impl Api {
    /// The path of the document's first server, unless `base` ends with that of any server.
    pub fn base_path_missing_from(&self, base: &Url) -> Option<String> {
        let paths = base_paths(&Place::root(&self.document));
        let has = |path: &String| base.path().trim_end_matches('/').ends_with(path);
        paths.first().filter(|_| !paths.iter().any(has)).cloned()
    }
}

/// The path of each root server, without a final slash. A relative server has one too.
fn base_paths(root: &Place) -> Vec<String> {
    let any_origin = Url::parse("https://origin.invalid").ok();
    let origins = || [root.document.url(), any_origin.as_ref()].into_iter();
    let of_server = |place| origins().find_map(|origin| server::resolve(place, origin));
    let servers = root.list("servers");
    let mut urls: Vec<_> = servers.iter().filter_map(of_server).collect();
    if servers.is_empty() {
        urls.extend(origins().find_map(|origin| server::swagger(root, origin)));
    }
    urls.iter().map(|url| url.path().trim_end_matches('/').to_owned()).collect()
}
