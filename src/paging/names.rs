//! The names that APIs give to the parts of paging, in lower case and without punctuation.

/// A list of names, the likeliest first.
pub(super) type Names = &'static [&'static str];

/// Inputs that take a token. A member of the same name holds one.
pub(super) const TOKEN_INPUTS: Names = &[
    "cursor",
    "pagetoken",
    "pagecursor",
    "nexttoken",
    "nextpagetoken",
    "paginationtoken",
    "continuationtoken",
    "continuation",
    "continue",
    "after",
    "pageafter",
    "startingafter",
    "startcursor",
    "skiptoken",
    "marker",
    "bookmark",
    "scrollid",
];
/// Members that may hold a token as an object, which only a route can have followed.
pub(super) const KEYS: Names = &["nextcursor", "nexttoken", "nextkey", "lastevaluatedkey"];
/// Members that hold a token for the input of the same name, unless they hold a number.
pub(super) const PLACES: Names = &["offset", "position"];
/// Inputs that take the id of the last item read, and of the first when reading backwards.
pub(super) const AFTER_ID: Names = &["startingafter", "afterid", "after"];
pub(super) const BEFORE_ID: Names = &["endingbefore", "beforeid"];
/// Inputs that pick a snapshot of the list. A token holds its own, and is refused beside them.
pub(super) const SNAPSHOTS: Names = &["resourceversion", "resourceversionmatch"];
/// Inputs that can keep a token out of the reply.
pub(super) const MASKS: Names = &["fields", "fieldmask", "readmask"];

pub(super) const OFFSETS: Names =
    &["offset", "startat", "skip", "pageoffset", "start", "startindex"];
pub(super) const PAGE_INPUTS: Names = &["page", "pagenumber", "pageno", "currentpage"];
/// Inputs that bound a page's length.
pub(super) const LIMITS: Names =
    &["limit", "pagelimit", "pagesize", "perpage", "maxresults", "top", "take", "count", "size"];
/// Objects of a request's body whose fields may page. In any other, `after` is likely a filter.
pub(super) const GROUPS: Names = &["page", "paging", "pagination", "options"];
/// The inputs that pick a place in the list.
pub(super) const POSITIONS: [Names; 6] =
    [OFFSETS, PAGE_INPUTS, TOKEN_INPUTS, PLACES, AFTER_ID, BEFORE_ID];

/// Members and headers that count pages.
pub(super) const PAGE_NUMBERS: Names = &["page", "pagenumber", "pageno", "currentpage", "number"];
pub(super) const PAGE_COUNTS: Names = &["totalpages", "pages", "lastpage", "pagecount", "nbpages"];
pub(super) const PAGE_SIZES: Names = &["perpage", "pagesize", "limit", "maxresults"];
/// Flags that are true on the last page.
pub(super) const IS_LAST: Names = &["last", "islast", "islastpage"];

/// Whether an input is about paging, though no rule knows how to set it.
pub(super) fn is_for_paging(name: &str) -> bool {
    ["page", "cursor", "offset", "limit"].iter().any(|word| name.contains(word))
        || has_form(name, "max", &["", "id", "items", "records", "count"])
        || matches!(name, "sinceid" | "minid" | "fromid" | "startid" | "lastid")
}

pub(super) fn is_total(name: &str) -> bool {
    const UNITS: Names =
        &["", "items", "results", "size", "elements", "records", "entries", "rows", "hits"];
    has_form(name, "total", UNITS)
        || has_form(name, "total", &["count", "itemcount", "recordcount", "resultcount"])
        || matches!(name, "recordstotal" | "odatacount")
}

pub(super) fn is_has_more(name: &str) -> bool {
    has_form(name, "hasmore", &["", "items", "pages", "results"])
        || matches!(name, "hasnext" | "hasnextpage" | "more" | "morerecords" | "istruncated")
}

/// Whether a member may hold the next page's URL.
pub(super) fn is_next_url(name: &str) -> bool {
    has_form(name, "next", &["", "url", "uri", "link", "href", "recordsurl"])
        || has_form(name, "nextpage", &["", "url", "uri", "link"])
        || name == "odatanextlink"
}

/// Whether a member holds a token for the next page, whatever the input for it is called.
pub(super) fn is_token(name: &str) -> bool {
    has_form(name, "next", &["", "cursor", "token", "page", "pagetoken", "pagecursor"])
        || matches!(name, "aftercursor" | "endcursor" | "continuationtoken")
}

/// Whether a member holds a token only while pages remain. A last page has an `endCursor` too.
pub(super) fn is_next_token(name: &str) -> bool {
    let ends_so = ["token", "cursor", "marker"].iter().any(|ending| name.ends_with(ending));
    name.starts_with("next") && ends_so && !is_for_changes(name)
        || matches!(name, "nextpage" | "continuationtoken")
}

pub(super) fn is_next(name: &str) -> bool {
    is_next_url(name) || is_next_token(name)
}

/// Whether a member of an envelope tells where its page lies, so that only the last page's is true.
pub(super) fn is_positional(name: &str) -> bool {
    ["cursor", "token", "link", "marker"].iter().any(|ending| name.ends_with(ending))
        || ["next", "prev", "hasprev"].iter().any(|it| name.starts_with(it))
            && !name.starts_with("preview")
        || POSITIONS.iter().any(|names| names.contains(&name))
        || matches!(name, "before" | "number" | "first" | "done")
        || is_has_more(name)
        || IS_LAST.contains(&name)
}

/// Whether a member holds a token for the changes that come later, as only a last page does.
pub(super) fn is_for_changes(name: &str) -> bool {
    name.starts_with("nextsync") || name.starts_with("nextdelta")
}

/// Whether an object's members are about the list that it stands beside.
pub(super) fn is_paging_object(name: &str) -> bool {
    ["meta", "metadata", "paging", "pagination"].iter().any(|ending| name.ends_with(ending))
        || has_form(name, "page", &["", "s", "info"])
        || matches!(name, "links" | "cursors" | "next" | "nextpage" | "info" | "resultinfo")
}

fn has_form(name: &str, prefix: &str, endings: Names) -> bool {
    name.strip_prefix(prefix).is_some_and(|ending| endings.contains(&ending))
}
