//! The request that a page answers, and how far the list has been read with it.

use serde_json::Value;
use url::Url;

use super::{input::Input, list::List, names, step::Basis};
use crate::request::Request;

pub(super) struct Asked {
    pub list: List,
    /// `None` for the caller's own.
    pub later: Option<Request>,
    /// Where the page came from, after redirects.
    pub answered: Url,
    /// `None` for the caller's own request.
    pub basis: Option<Basis>,
    /// How many items end with this page, if the list was read from its start.
    pub read: Option<u64>,
    pub total: Option<u64>,
    /// The length of the longest page before this one.
    pub longest: Option<u64>,
}

impl Asked {
    pub fn first(list: List, answered: Url) -> Self {
        Self { list, later: None, answered, basis: None, read: None, total: None, longest: None }
    }

    pub fn request(&self) -> &Request {
        self.later.as_ref().unwrap_or(&self.list.first)
    }

    /// The same as [`List::input`], among those to which this request gives a value.
    pub fn given(&self, names: &[&str]) -> Option<&Input> {
        self.list.best(names, |it| it.is_free() && it.value(self.request()).is_some())
    }

    pub fn offset(&self) -> Option<&Input> {
        self.given(names::OFFSETS).or_else(|| self.list.input(names::OFFSETS))
    }

    pub fn number(&self, input: &Input) -> Option<u64> {
        input.value(self.request())?.parse().ok()
    }

    /// The page length that the request asks for. A pinned one counts too.
    pub fn limit(&self) -> Option<u64> {
        let given = self.list.named(names::LIMITS);
        let limits = given.filter_map(|it| Some((it.rank(names::LIMITS), self.number(it)?)));
        limits.min_by_key(|(rank, _)| *rank).map(|(_, limit)| limit)
    }

    /// The page length that the document promises to this request, and whether it has a maximum.
    pub fn declared_size(&self) -> Option<(u64, bool)> {
        let input =
            self.given(names::LIMITS).or_else(|| self.list.best(names::LIMITS, |_| true))?;
        let (default, maximum) = (self.declared(input, "default"), self.declared(input, "maximum"));
        let most = maximum.or(default)?;
        Some((self.limit().or(default)?.min(most), maximum.is_some()))
    }

    /// The first offset or page number, if the document gives it.
    pub fn start(&self, input: &Input) -> Option<u64> {
        let start = self.declared(input, "default").or_else(|| self.declared(input, "minimum"));
        start.filter(|start| *start <= 1)
    }

    /// Whether the caller asked for the list with no offset, page or token.
    pub fn is_unpositioned(&self) -> bool {
        self.basis.is_none() && self.positions().next().is_none()
    }

    /// Whether the request is for the start of the list.
    pub fn is_at_start(&self) -> bool {
        let start = |input: &Input| input.is_among(names::PAGE_INPUTS).into();
        self.positions().all(|input| self.number(input).is_some_and(|at| at <= start(input)))
    }

    fn positions(&self) -> impl Iterator<Item = &Input> {
        self.list.positions().filter(|input| input.value(self.request()).is_some())
    }

    fn declared(&self, input: &Input, keyword: &str) -> Option<u64> {
        let schema = self.list.operation().schemas().merged(input.schema);
        schema.keywords.get(keyword).and_then(Value::as_f64).map(|number| number as u64)
    }
}
