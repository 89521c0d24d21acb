//! How an API pages, where a route says so.

use http::HeaderName;
use serde::{Deserialize, Serialize};

/// How the lists of some operations are paged, for [`RouteRule::paging`](crate::RouteRule::paging).
///
/// A place in a reply is a path as in `_fields`, or `header:NAME`. An argument is a query parameter
/// or a field of the body, which `body.NAME` says for certain.
///
/// ```
/// use turbomcp_openapi::{Paging, RouteRule};
///
/// let paging = Paging::by_token("LastTableName", "StartTableName").items("TableNames");
/// let rule = RouteRule::for_paging(paging).pattern("^/tables$")?;
/// # Ok::<(), turbomcp_openapi::OpenApiError>(())
/// ```
#[derive(Debug, Clone, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Paging {
    pub(crate) items: Option<String>,
    pub(crate) next: Option<String>,
    argument: Option<String>,
    pub(crate) offset: Option<String>,
    page: Option<String>,
    pub(crate) total: Option<String>,
}

impl Paging {
    /// Follows the URL at `next`, until a page has none.
    pub fn by_url(next: &str) -> Self {
        Self { next: Some(next.to_owned()), ..Self::default() }
    }

    /// Sends the value at `next` as `argument`, until a page has none.
    pub fn by_token(next: &str, argument: &str) -> Self {
        Self { argument: Some(argument.to_owned()), ..Self::by_url(next) }
    }

    /// Adds each page's length to `argument`, until a page is empty.
    pub fn by_offset(argument: &str) -> Self {
        Self { offset: Some(argument.to_owned()), ..Self::default() }
    }

    /// Counts pages in `argument`, until one is empty. The first is 1, unless the document says 0.
    pub fn by_page(argument: &str) -> Self {
        Self { page: Some(argument.to_owned()), ..Self::default() }
    }

    /// Sets the path of the list in a reply.
    #[must_use]
    pub fn items(self, path: &str) -> Self {
        Self { items: Some(path.to_owned()), ..self }
    }

    /// Sets the place of the whole list's length. Counting stops when it is reached.
    #[must_use]
    pub fn total(self, path: &str) -> Self {
        Self { total: Some(path.to_owned()), ..self }
    }

    /// The name of the argument that changes from page to page.
    pub(crate) fn input(&self) -> Option<&str> {
        self.argument.as_deref().or(self.offset.as_deref()).or(self.page.as_deref())
    }

    /// Why it cannot work on any API.
    pub(super) fn flaw(&self) -> Option<&'static str> {
        let Self { items, next, argument, offset, page, total } = self;
        let is_bad_header = |it: &String| {
            it.strip_prefix("header:").is_some_and(|name| HeaderName::try_from(name).is_err())
        };
        let values = [items, next, argument, offset, page, total];
        if [next, offset, page].into_iter().flatten().count() != 1 {
            Some("give exactly one of `next`, `offset` and `page`")
        } else if argument.is_some() && next.is_none() {
            Some("`argument` goes only with `next`; drop it")
        } else if values.into_iter().flatten().any(String::is_empty) {
            Some("a value is empty; give it or drop its key")
        } else if [next, total].into_iter().flatten().any(is_bad_header) {
            Some("`header:` must be followed by a header's name, with no space")
        } else {
            None
        }
    }
}
