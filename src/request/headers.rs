//! Writes the headers and cookies of a request. No value can add another.

use http::{HeaderMap, HeaderName, HeaderValue, header};
use serde_json::Value;

use super::{
    Faults, NameBudget,
    bound::Bound,
    nesting::Nesting,
    style::{self, Escape},
    target::{self, refuse_fixed},
};
use crate::{
    api::{Location, Parameter, Style},
    catalog::{Argument, ExtractedOperation},
};

const NO_CONTROLS: &str = "a header cannot hold a line break or another control character";

pub(super) fn write(
    operation: &ExtractedOperation,
    bound: &Bound,
    names: &NameBudget,
    faults: &mut Faults,
) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let accept = bound.accept.as_ref().unwrap_or(&operation.detail().response.accept);
    headers.insert(header::ACCEPT, accept.clone());
    let mut cookies = Vec::new();
    for (argument, value) in &bound.values {
        match argument.parameter.location {
            Location::Header => {
                let Parameter { name, serialization, .. } = &argument.parameter;
                let content = target::content(&argument.parameter, value, names);
                let written = content.as_ref().unwrap_or(value);
                let text = style::inline(name, written, *serialization, Escape::None);
                match (HeaderName::try_from(name), HeaderValue::from_bytes(text.as_bytes())) {
                    (Ok(name), Ok(_)) if name == header::COOKIE => {
                        let line = style::text(value);
                        let sent = line.split(';').filter_map(|c| c.split('=').next());
                        let sent = sent.map(|name| name.trim().to_owned());
                        refuse_fixed(operation, argument, Location::Cookie, sent, faults);
                        cookies.push(line);
                    }
                    (Ok(name), Ok(value)) => {
                        if headers.try_insert(name, value).is_err() {
                            faults.invalid(&argument.name, "too many headers");
                        }
                    }
                    _ => faults.invalid(&argument.name, NO_CONTROLS),
                }
            }
            Location::Cookie => {
                cookies.extend(cookie_pairs(operation, argument, value, names, faults))
            }
            _ => {}
        }
    }
    if let Ok(line) = HeaderValue::from_bytes(cookies.join("; ").as_bytes())
        && !line.is_empty()
        && headers.try_insert(header::COOKIE, line).is_err()
    {
        faults.invalid("Cookie", "too many headers");
    }
    headers
}

fn cookie_pairs(
    operation: &ExtractedOperation,
    argument: &Argument,
    value: &Value,
    names: &NameBudget,
    faults: &mut Faults,
) -> Vec<String> {
    let parameter = &argument.parameter;
    let is_raw = parameter.serialization.style == Style::Cookie;
    let escape = if is_raw { Escape::None } else { Escape::Strict };
    let pairs = target::pairs(parameter, value, Some(escape), Nesting::default(), names);
    let sent = pairs.iter().map(|(name, _)| name.clone());
    refuse_fixed(operation, argument, Location::Cookie, sent, faults);
    let breaks_out = |text: &str| text.contains(|c: char| c == ';' || c.is_control());
    let is_bad_name = |name: &str| name.is_empty() || breaks_out(name) || name.contains(['=', ' ']);
    if pairs.iter().any(|(name, value)| is_bad_name(name) || breaks_out(value)) {
        let reason = "a cookie cannot hold `;` or a control character, nor its name `=` or a space";
        faults.invalid(&argument.name, reason);
    }
    pairs.iter().map(|(name, value)| format!("{name}={value}")).collect()
}
