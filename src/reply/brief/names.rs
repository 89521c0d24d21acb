//! Guesses from a member's name what it holds. The words are those that APIs have in common.

use crate::{base::text::words, reply::json::envelope::plain};

/// What a member is to the object that holds it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    Id,
    /// A name that calls take, such as a login.
    Handle,
    Name,
    /// How much of something there is, as in an order's line.
    Amount,
    /// A link to the object itself.
    OwnLink,
    /// A link that people open.
    WebLink,
    /// A group of links.
    Links,
    /// A part of a record, whose small values are the record's own.
    Section,
    /// A section, or else an entity such as `{"id": 3, "name": "Done"}`.
    Status,
    /// What the record only wraps.
    Payload,
    /// The data of a time series or of a table's row.
    Series,
    #[default]
    Other,
}

/// What the last word of a name stands for, as in `accountId`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Ending {
    Id,
    Name,
    Text,
    #[default]
    Other,
}

/// What a member's name says of it.
#[derive(Clone, Copy, Default)]
pub(super) struct Meaning {
    pub role: Role,
    /// Whether it says which record this is, its state, when, whose or how much.
    pub is_essential: bool,
    pub ending: Ending,
    /// Whether its value is passed to other calls, and so is useless in part.
    pub is_reference: bool,
}

impl Meaning {
    pub fn of(name: &str) -> Self {
        let role = role(name);
        let last = words(name).last().unwrap_or_default().to_ascii_lowercase();
        let ends_in = |test: fn(&str) -> bool| {
            let singular = [Some(last.as_str()), last.strip_suffix('s'), last.strip_suffix("es")];
            singular.into_iter().flatten().any(test)
        };
        // These are keys of a map, such as file names, and not names of fields.
        let is_map_key = name.contains(['.', '/']);
        let has_essential_role =
            matches!(role, Role::Id | Role::Handle | Role::Name | Role::Amount | Role::WebLink);
        let ending = match last.as_str() {
            _ if is_map_key => Ending::Other,
            "id" => Ending::Id,
            "name" | "username" | "login" => Ending::Name,
            _ if ends_in(is_text_word) => Ending::Text,
            _ => Ending::Other,
        };
        let has_essential_word = ending == Ending::Text || ends_in(is_essential_word);
        Self {
            role,
            ending,
            is_essential: has_essential_role || !is_map_key && has_essential_word,
            is_reference: role == Role::Id || ends_in(is_reference_word),
        }
    }
}

pub(super) fn role(name: &str) -> Role {
    let whole = plain(name);
    match whole.as_str() {
        "id" | "uuid" | "guid" | "gid" | "uid" | "sid" => Role::Id,
        "login" | "username" | "handle" => Role::Handle,
        "name" | "fullname" | "displayname" | "title" => Role::Name,
        "value" | "amount" | "quantity" | "price" => Role::Amount,
        "self" | "url" | "uri" | "href" | "selflink" | "selfurl" | "resourceuri" | "odataid" => {
            Role::OwnLink
        }
        "html" | "web" | "webui" | "link" | "permalink" => Role::WebLink,
        "links" => Role::Links,
        "metadata" | "spec" | "error" => Role::Section,
        "status" | "state" => Role::Status,
        "attributes" | "fields" | "properties" | "node" | "resource" => Role::Payload,
        "values" | "timestamps" | "points" | "datapoints" | "cells" => Role::Series,
        _ if name == "_source" => Role::Payload,
        _ if is_web_link(&whole) => Role::WebLink,
        _ => Role::Other,
    }
}

fn is_web_link(name: &str) -> bool {
    const KINDS: [&str; 9] =
        ["html", "web", "browser", "perma", "share", "short", "view", "public", "download"];
    let kind = ["url", "uri", "link"].iter().find_map(|ending| name.strip_suffix(ending));
    kind.is_some_and(|kind| KINDS.iter().any(|known| kind.starts_with(known)))
}

#[rustfmt::skip]
fn is_essential_word(word: &str) -> bool {
    matches!(word,
        // Which
        "name" | "slug" | "key" | "number" | "code" | "ref" | "version" | "type" | "kind"
        | "category" | "label" | "tag"
        // Its state
        | "status" | "state" | "phase" | "result" | "error" | "reason" | "enabled" | "active"
        | "ready" | "priority" | "severity"
        // When
        | "at" | "on" | "date" | "time" | "datetime" | "timestamp" | "created" | "updated"
        | "modified" | "start" | "end"
        // Whose
        | "author" | "owner" | "user" | "assignee" | "creator" | "by" | "sender" | "from" | "to"
        | "recipient" | "role" | "email" | "phone"
        // Where
        | "address" | "city" | "country" | "region" | "host" | "hostname" | "ip" | "port" | "path"
        // How much
        | "amount" | "total" | "price" | "money" | "balance" | "currency" | "count" | "size"
    )
}

#[rustfmt::skip]
fn is_text_word(word: &str) -> bool {
    matches!(word,
        "title" | "subject" | "summary" | "message" | "description" | "text" | "body" | "content"
        | "raw"
    )
}

fn is_reference_word(word: &str) -> bool {
    matches!(word, "id" | "key" | "name" | "path" | "arn" | "token" | "cursor")
}

/// Whether a member of this name is usual beside a list, and so no sign of a single record.
#[rustfmt::skip]
pub(super) fn is_of_envelope(name: &str) -> bool {
    words(name).any(|word| matches!(word.to_ascii_lowercase().as_str(),
        "total" | "count" | "size" | "limit" | "offset" | "start" | "results" | "page" | "pages"
        | "paging" | "pagination" | "next" | "prev" | "previous" | "more" | "cursor" | "token"
        | "first" | "last" | "links" | "self" | "url" | "meta" | "odata" | "kind" | "object"
        | "etag" | "request" | "trace" | "correlation" | "query" | "search"
        | "status" | "success" | "ok" | "code" | "message" | "error"
    ))
}
