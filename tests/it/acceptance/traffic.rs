//! Checks the requests that arrived.

use std::convert::Infallible;

use base64::prelude::*;
use serde_json::{Map, Value, json};
use url::form_urlencoded;

use super::faults::Faults;
use crate::recording_api::Recorded;

pub async fn check(arrived: &[Recorded], wanted: &[Map<String, Value>], faults: &mut Faults) {
    faults.require(arrived.len() == wanted.len(), || {
        let lines: Vec<_> = arrived.iter().map(|r| format!("{} {}", r.method, r.target)).collect();
        format!("wanted {} request(s), got {lines:?}", wanted.len())
    });
    for (index, (request, wanted)) in arrived.iter().zip(wanted).enumerate() {
        for (key, value) in wanted {
            match key.as_str() {
                "after_s" => {
                    let gap = (request.at - arrived[index - 1].at).as_secs_f64();
                    faults.require(Some(gap) >= value.as_f64(), || format!("resent after {gap} s"));
                }
                "headers" | "headers_contain" => check_headers(request, key, value, faults),
                "parts" => check_parts(request, value, faults).await,
                "query" | "form" => {
                    faults.equal(key, &sorted(&aspect(request, key), 0), &sorted(value, 0));
                }
                _ => faults.equal(key, &aspect(request, key), value),
            }
        }
    }
}

fn aspect(request: &Recorded, key: &str) -> Value {
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let pairs = |encoded: &[u8]| json!(form_urlencoded::parse(encoded).collect::<Vec<_>>());
    match key {
        "method" => json!(request.method),
        "target" => json!(request.target),
        "path" => json!(path),
        "query" => pairs(query.as_bytes()),
        "form" => pairs(&request.body),
        "type" => json!(request.header("content-type").unwrap_or_default().split(';').next()),
        "cookies" => {
            let lines = request.header_values("cookie");
            let mut cookies: Vec<_> = lines.iter().flat_map(|line| line.split("; ")).collect();
            cookies.sort_unstable();
            json!(cookies)
        }
        _ => content(&request.body).get(key).unwrap_or_else(|| panic!("unknown key {key}")).clone(),
    }
}

/// The three ways in which a case may give bytes.
fn content(bytes: &[u8]) -> Value {
    let text = String::from_utf8_lossy(bytes);
    let parsed = serde_json::from_slice(bytes).unwrap_or_else(|_| json!(text));
    json!({"text": text, "json": parsed, "base64": BASE64_STANDARD.encode(bytes)})
}

/// An array sorted by its items' `name`. Order counts only among items of one name.
fn sorted(array: &Value, name: impl serde_json::value::Index) -> Value {
    let mut items = array.as_array().unwrap().clone();
    items.sort_by_key(|item| item[&name].to_string());
    items.into()
}

fn check_headers(request: &Recorded, key: &str, wanted: &Value, faults: &mut Faults) {
    for (name, value) in wanted.as_object().unwrap() {
        let got = request.header_values(name);
        let holds = match (key, value.as_str()) {
            (_, None) => got.is_empty(),
            ("headers", Some(whole)) => got == [whole],
            (_, Some(piece)) => got.first().is_some_and(|line| line.contains(piece)),
        };
        faults.require(holds, || format!("header {name}: got {got:?}, wanted {value}"));
    }
}

async fn check_parts(request: &Recorded, wanted: &Value, faults: &mut Faults) {
    let got = match parts(request).await {
        Ok(parts) => sorted(&parts, "name"),
        Err(error) => return faults.add(format!("the body is not multipart: {error}")),
    };
    let wanted = sorted(wanted, "name");
    let (got, wanted) = (got.as_array().unwrap(), wanted.as_array().unwrap());
    faults.equal("the number of parts", &json!(got.len()), &json!(wanted.len()));
    for (part, wanted) in got.iter().zip(wanted) {
        for (key, value) in wanted.as_object().unwrap() {
            faults.equal(&format!("{key} of part {}", wanted["name"]), &part[key], value);
        }
    }
}

async fn parts(request: &Recorded) -> multer::Result<Value> {
    let boundary = multer::parse_boundary(request.header("content-type").unwrap_or_default())?;
    let body = futures_util::stream::iter([Ok::<_, Infallible>(request.body.clone())]);
    let mut multipart = multer::Multipart::new(body, boundary);
    let mut parts = Vec::new();
    while let Some(field) = multipart.next_field().await? {
        let (name, filename) = (json!(field.name()), json!(field.file_name()));
        let media_type = json!(field.content_type().map_or("text/plain", |m| m.essence_str()));
        let mut part = content(&field.bytes().await?);
        (part["name"], part["filename"], part["type"]) = (name, filename, media_type);
        parts.push(part);
    }
    Ok(parts.into())
}
