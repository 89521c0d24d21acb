//! Tells a later page of a list from a failure that came in its place.

use std::collections::HashMap;

use http::StatusCode;

use super::{
    join::{split_row, split_xml},
    page::{Format, Page, is_blank},
};
use crate::reply::{
    body::Body,
    head, html,
    json::{self, Json},
};

/// What the later pages are compared with.
pub(super) struct FirstPage<'a> {
    pub text: &'a str,
    pub media_type: Option<&'a str>,
    pub has_array: bool,
}

impl FirstPage<'_> {
    /// Why a later page is no part of the list.
    pub fn flaw(&self, page: &Page, body: &Body, status: StatusCode) -> Option<String> {
        let (text, is_json) =
            (body.text.as_deref().unwrap_or_default(), page.format == Format::Json);
        let has_list = page.list.is_some() || page.path.is_none() && page.has_array;
        let lacks_list = body.data.is_empty() || is_json && !has_list;
        if !status.is_success() || lacks_list && status != StatusCode::OK {
            return Some(head::status_line(status));
        } else if !self.is_like(page, body) {
            return Some("it is not of the same form as the first".to_owned());
        }
        let has_failed = match page.format {
            Format::Json if has_list && page.length() != Some(0) => false,
            // Some APIs leave an empty list out, and some fail with the status 200.
            Format::Json => page.has_error() || lacks_list && self.lacks_members_of(page),
            Format::Xml => split_xml(text).is_some_and(|(.., content)| starts_with_error(content)),
            _ => false,
        };
        has_failed.then(|| format!("it holds no list: {text}"))
    }

    fn is_like(&self, page: &Page, body: &Body) -> bool {
        let (first, text) = (self.text, body.text.as_deref().unwrap_or_default());
        match page.format {
            format if body.data.is_empty() => !matches!(format, Format::Json | Format::Xml),
            format if body.text.is_none() || Format::of(body) != format => false,
            Format::Json if json::compact(text).is_none() => json::compact(first).is_none(),
            Format::Json => page.body.is_array() == Json(first).is_array(),
            Format::Xml => split_xml(first).map(|it| it.0) == split_xml(text).map(|it| it.0),
            _ if html::page(body).is_some() => {
                self.media_type.is_some_and(|it| it.contains("html"))
            }
            Format::Csv => !text.starts_with("{\"") && !has_other_header(first, text),
            Format::Lines | Format::Other => true,
        }
    }

    /// Records that are keyed by their ids are new on each page, but they are objects.
    fn lacks_members_of(&self, page: &Page) -> bool {
        let has_object = |value: Json| value.members().any(|it| it.value.is_object());
        let first = Json(self.text);
        (self.has_array || has_object(first) && !has_object(page.body))
            && differs_on_the_way(first, page.body, page.path.as_deref().unwrap_or_default())
    }
}

/// Whether `later` has a new member on the way to the `list`, or something else in its place.
fn differs_on_the_way(first: Json, later: Json, list: &str) -> bool {
    let known: HashMap<_, _> = first.members().map(|member| (member.key, member.value)).collect();
    later.members().any(|member| {
        let Some(before) = known.get(member.key) else { return true };
        let rest = list.strip_prefix(&*member.name()).filter(|_| !is_blank(member.value));
        match rest.and_then(|rest| rest.strip_prefix('.')) {
            Some(inner) if member.value.is_object() => {
                differs_on_the_way(*before, member.value, inner)
            }
            Some(_) => true,
            None => rest == Some("") && !list.is_empty(),
        }
    })
}

/// Some APIs give no header after the first page, so only the same names in another order count.
fn has_other_header(first: &str, later: &str) -> bool {
    let (header, row) = (split_row(first).0, split_row(later).0);
    let sorted = |row| {
        let mut names: Vec<_> = str::split(row, [',', ';', '\t']).collect();
        names.sort_unstable();
        names
    };
    header != row && sorted(header) == sorted(row)
}

fn starts_with_error(xml: &str) -> bool {
    let name = xml.trim_start().strip_prefix('<').and_then(|tag| tag.split(['>', ' ']).next());
    name.is_some_and(|name| name.eq_ignore_ascii_case("error"))
}
