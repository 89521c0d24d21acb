//! Refuses settings that would not hold: those that match nothing, and those that the document's
//! missing parts could bypass.

use indexmap::IndexMap;
use regex::Regex;

use super::{BODY_PREFIX, Catalog, Exposure, RouteRule, Shared, redaction};
use crate::{
    OpenApiError, Result,
    api::{Api, Location, Operation},
    base::{setting::Setting, text::nearest},
    spec::printable,
};

/// A setting that picks operations.
#[derive(Clone, Copy)]
enum Selector<'a> {
    Include(&'a Regex),
    Exclude(&'a Regex),
    Tag(&'a str),
    Operation(&'a str),
    Rule(&'a RouteRule),
    /// One of the operations that a rule names.
    RuleOperation(&'a str),
}

/// A setting that several of the APIs have needs a match in only one of them.
pub(crate) fn verify_settings(apis: &[&Catalog]) -> Result<()> {
    // By the setting's name and its value. It holds an API that has it, until one matches.
    let mut unmatched = IndexMap::new();
    for catalog in apis {
        let Shared { api, exposure, .. } = &*catalog.shared;
        require_loaded(exposure, api)?;
        reject_overridden_pins(exposure, api)?;
        for rule in &exposure.mapping.rules {
            verify_paging(rule, catalog)?;
            verify_paths(rule)?;
            verify_redaction(rule, catalog)?;
        }
        for selector in selectors(exposure) {
            let entry = unmatched.entry(selector.describe()).or_insert(Some((selector, *catalog)));
            entry.take_if(|_| selector.matches_any(catalog));
        }
    }
    match unmatched.into_iter().find_map(|(key, entry)| Some((key, entry?))) {
        Some(((setting, value), (selector, catalog))) => {
            let reason = format!("{value} matches no operation; {}", selector.advice(catalog));
            Err(OpenApiError::invalid(setting, printable(&reason)))
        }
        None => Ok(()),
    }
}

/// A range would cut a value without a mark, or leave a part of it unmasked. A JSON pointer, a glob
/// or a quoted name would match nothing.
fn verify_paths(rule: &RouteRule) -> Result<()> {
    let redact = Some(&rule.redact).filter(|paths| !paths.is_empty());
    for (key, paths) in [("fields", rule.fields.as_ref()), ("redact", redact)] {
        let Some(paths) = paths else { continue };
        let is_unfit = |path: &&String| {
            let names = path.replace("[]", "").replace("[*]", "");
            let is_glob = |step: &str| step.contains('*') && step.trim() != "*";
            names.contains(['[', '{', '"'])
                || names.split(',').any(|path| path.trim_start_matches([' ', '#']).starts_with('/'))
                || names.split(['.', ',']).any(is_glob)
                || names.trim_matches(['.', ',', '$', ' ']).is_empty()
        };
        let flaw = match paths.iter().find(is_unfit) {
            Some(path) => format!(
                "`{path}` is no path of names, such as `customer.ssn`; a route takes no index or \
                 range, and `*` only for a whole name"
            ),
            None if paths.is_empty() => {
                "the list is empty; name a field, or drop the key".to_owned()
            }
            None => continue,
        };
        return Err(invalid_rule(rule, key, &flaw));
    }
    Ok(())
}

/// A misspelt name would leave its field unmasked.
fn verify_redaction(rule: &RouteRule, catalog: &Catalog) -> Result<()> {
    let Some((name, field)) = redaction::misspelt(catalog, rule) else { return Ok(()) };
    let flaw = format!(
        "no reply declares `{name}`; did you mean `{field}`? If the API sends both, name both"
    );
    Err(invalid_rule(rule, "redact", &flaw))
}

fn verify_paging(rule: &RouteRule, catalog: &Catalog) -> Result<()> {
    let Some(paging) = &rule.paging else { return Ok(()) };
    let api = &*catalog.shared.api;
    let matched = || catalog.all().filter(|it| rule.matches(&it.route())).map(|it| &*it.source);
    // Many documents leave a body's fields out, so any body will do for `body.NAME`.
    let takes = |operation: &Operation, name: &str| {
        let detail = operation.detail(api);
        let mut in_query = detail.parameters.iter().filter(|it| it.location == Location::Query);
        name.starts_with(BODY_PREFIX) && detail.body.is_some()
            || in_query.any(|it| it.name == name)
            || operation.field_names(api).iter().any(|it| it == name)
    };
    let is_unknown =
        |name: &&str| matched().next().is_some() && !matched().any(|it| takes(it, name));
    let flaw = match (paging.flaw(), paging.input().filter(is_unknown)) {
        (Some(flaw), _) => flaw.to_owned(),
        (None, None) => return Ok(()),
        (None, Some(name)) => format!(
            "no operation that it matches takes `{name}`; name a query parameter, or a field of \
             the body as `body.NAME`"
        ),
    };
    Err(invalid_rule(rule, "paging", &flaw))
}

fn invalid_rule(rule: &RouteRule, key: &str, flaw: &str) -> OpenApiError {
    let (setting, rule) = Selector::Rule(rule).describe();
    OpenApiError::invalid(setting, printable(&format!("`{key}` of {rule}: {flaw}")))
}

fn selectors(exposure: &Exposure) -> impl Iterator<Item = Selector<'_>> {
    let named = exposure.mapping.rules.iter().flat_map(|rule| rule.operations.iter().flatten());
    (exposure.filter.include.iter().map(Selector::Include))
        .chain(exposure.filter.exclude.iter().map(Selector::Exclude))
        .chain(exposure.filter.tags.iter().map(|tag| Selector::Tag(tag)))
        .chain(exposure.filter.operations.iter().map(|name| Selector::Operation(name)))
        .chain(named.map(|name| Selector::RuleOperation(name)))
        .chain(exposure.mapping.rules.iter().map(Selector::Rule))
}

/// A header, a credential or the base URL's query would be sent in the pin's place.
fn reject_overridden_pins(exposure: &Exposure, api: &Api) -> Result<()> {
    for (pin, _) in &exposure.pins {
        let supplied = exposure.supplied.iter().filter(|(at, name)| at.same_name(name, pin));
        for (at, _) in supplied {
            let mut all = api.operations.iter().flat_map(|it| &it.detail(api).parameters);
            if all.any(|it| it.location == *at && at.same_name(&it.name, pin)) {
                let reason = format!(
                    "it is pinned, and also set by {}, a credential or the base URL; keep one",
                    Setting::Header
                );
                return Err(OpenApiError::invalid(pin, reason));
            }
        }
    }
    Ok(())
}

/// A parameter or a field that is missing gets no pin. An operation that is missing is not known to be
/// left out, so another's path value could reach it.
fn require_loaded(exposure: &Exposure, api: &Api) -> Result<()> {
    let restricts = !exposure.pins.is_empty()
        || !exposure.filter.is_empty()
        || exposure.lock.is_some()
        || exposure.mapping.rules.iter().any(RouteRule::restricts);
    let pins_a_field = exposure.pins.iter().any(|(name, _)| name.starts_with(BODY_PREFIX));
    match restricts.then(|| api.first_unloaded_part(pins_a_field)).flatten() {
        Some(part) => Err(OpenApiError::ParseError(printable(&format!(
            "{part}. Pins and filters cannot hold without that part; make it load, or fix \
                 or remove the reference with {}",
            Setting::Overlay
        )))),
        None => Ok(()),
    }
}

impl Selector<'_> {
    fn matches_any(self, catalog: &Catalog) -> bool {
        catalog.all().any(|operation| match self {
            Self::Include(pattern) | Self::Exclude(pattern) => operation.route().matches(pattern),
            Self::Tag(tag) => operation.tags().iter().any(|it| it.to_lowercase() == tag),
            Self::Operation(name) | Self::RuleOperation(name) => operation.route().is_named(name),
            Self::Rule(rule) => rule.matches(&operation.route()),
        })
    }

    /// The setting's name, and its value.
    fn describe(self) -> (&'static str, String) {
        match self {
            Self::Include(pattern) => ("include", format!("`{pattern}`")),
            Self::Exclude(pattern) => ("exclude", format!("`{pattern}`")),
            Self::Tag(tag) => ("tag", format!("`{tag}`")),
            Self::Operation(name) => ("operation", format!("`{name}`")),
            Self::RuleOperation(name) => ("route", format!("`{name}` in `operations`")),
            Self::Rule(RouteRule { methods, pattern, operations, .. }) => {
                let methods = if methods.is_empty() { "any method" } else { &methods.join(", ") };
                let path = pattern.as_ref().map(|pattern| format!(" at `{pattern}`"));
                let names = operations.as_ref().map(|all| format!(" of [{}]", all.join(", ")));
                let (path, names) = (path.unwrap_or_default(), names.unwrap_or_default());
                ("route", format!("the rule for {methods}{path}{names}"))
            }
        }
    }

    fn advice(self, catalog: &Catalog) -> String {
        if let Self::Operation(name) | Self::RuleOperation(name) = self {
            let names = catalog.all().flat_map(|it| it.route().names).flatten();
            return match nearest(name, names) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "give an operation's name or its operationId".to_owned(),
            };
        }
        let has_pattern =
            !matches!(self, Self::Tag(_) | Self::Rule(RouteRule { pattern: None, .. }));
        match catalog.shared.api.operations.first().filter(|_| has_pattern) {
            Some(operation) => format!(
                "correct it or drop it. A pattern is searched for in the path as the document \
                 writes it, without the base URL's part, as in `{}`",
                operation.path
            ),
            None => "correct it or drop it".to_owned(),
        }
    }
}
