//! Finds the operations of a document, without reading them.

use std::sync::Arc;

use http::Method;

use super::{Operation, Place};
use crate::spec::MAX_ADDRESS_BYTES;

const METHODS: [Method; 9] = [
    Method::GET,
    Method::PUT,
    Method::POST,
    Method::DELETE,
    Method::OPTIONS,
    Method::HEAD,
    Method::PATCH,
    Method::TRACE,
    Method::QUERY,
];

/// Each method is compared with the others of its path. HTTP has about 40 in all.
const MAX_METHODS: usize = 256;

/// `x-ms-paths` is the AutoRest extension for path keys that hold a query.
pub(super) const PATH_TABLES: [&str; 2] = ["paths", "x-ms-paths"];

const OTHER_FIELDS: [&str; 5] = ["$ref", "summary", "description", "servers", "parameters"];

/// Every operation, in the document's order.
pub(super) fn operations(root: &Place) -> Vec<Operation> {
    let mut found = Vec::new();
    for paths in PATH_TABLES.into_iter().filter_map(|key| root.member(key)) {
        let paths = match paths.resolve() {
            Ok(paths) => paths,
            Err(flaw) => {
                paths.report_lost(format!("{flaw}; its operations are lost"));
                continue;
            }
        };
        if paths.node.is_array() {
            paths.report_lost("this must be an object whose keys are paths, not a list");
        }
        for (path, item) in paths.members().filter(|(path, _)| !path.starts_with("x-")) {
            add_path(&path, item, &mut found);
        }
    }
    found
}

fn add_path(path: &str, item: Place, found: &mut Vec<Operation>) {
    if item.node.is_array() || item.node.text().is_some() {
        item.report_lost("a path item must be an object; its operations are lost");
    }
    let layers = layers(item);
    let items: Arc<[String]> = layers.iter().map(|layer| layer.pointer.clone()).collect();
    let first = found.len();
    for (method, written) in layers.iter().flat_map(methods) {
        if found.len() - first == MAX_METHODS {
            written.report_lost(format!("a path may have at most {MAX_METHODS} operations"));
            break;
        }
        // What is declared under it has a longer pointer still.
        if path.len().max(written.pointer.len()) > MAX_ADDRESS_BYTES / 2 {
            let limit = MAX_ADDRESS_BYTES / 2;
            written.report_lost(format!("its path is longer than the limit of {limit} bytes"));
            continue;
        }
        if found.iter().skip(first).any(|known| known.method == method) {
            written.report(format!("{method} {path} is defined twice; the first is used"));
            continue;
        }
        match written.resolve() {
            Ok(place) if place.node.is_object() => {
                found.push(Operation::new(method, path, &place, items.clone()));
            }
            Ok(_) => written.report_lost("an operation must be an object; this one is left out"),
            Err(flaw) => written.report_lost(format!("{flaw}; the operation is left out")),
        }
    }
}

/// A path item, and the one that it refers to. Fields of both count.
fn layers(item: Place) -> Vec<Place> {
    if item.node.reference().is_none() {
        return vec![item];
    }
    match item.resolve() {
        Ok(target) => vec![item, target],
        Err(flaw) => {
            item.report_lost(format!("{flaw}; the operations of this path are lost"));
            vec![item]
        }
    }
}

pub(super) fn methods<'a>(item: &Place<'a>) -> Vec<(Method, Place<'a>)> {
    let mut found = Vec::new();
    for (key, place) in item.members() {
        if let Some(method) = METHODS.iter().find(|m| key.eq_ignore_ascii_case(m.as_str())) {
            found.push((method.clone(), place));
        } else if key == "additionalOperations" {
            found.extend(place.members().filter_map(|(name, place)| additional(&name, place)));
        } else if !key.starts_with("x-") && !OTHER_FIELDS.contains(&key.as_str()) {
            if place.node.get("responses").or(place.node.get("operationId")).is_some() {
                place.report_lost(format!(
                    "`{key}` is no method of a path item; put it under `additionalOperations`"
                ));
            } else {
                place.report(format!("`{key}` is no field of a path item; it is ignored"));
            }
        }
    }
    found
}

fn additional<'a>(name: &str, place: Place<'a>) -> Option<(Method, Place<'a>)> {
    // Methods are case-sensitive, but a standard one in another case is surely that one.
    let mut standard = METHODS.into_iter().chain([Method::CONNECT]);
    let standard = standard.find(|method| name.eq_ignore_ascii_case(method.as_str()));
    match standard.map_or_else(|| Method::from_bytes(name.as_bytes()), Ok) {
        // CONNECT asks for a tunnel to another host, which the guard cannot check.
        Ok(method) if method != Method::CONNECT => Some((method, place)),
        _ => {
            place.report_lost(format!("`{name}` is no method that can be sent to an API"));
            None
        }
    }
}
