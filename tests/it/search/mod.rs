//! Finding operations: the ranking, and the four tools of search mode.

mod browsing;
mod ranking;
mod tools;

use serde_json::{Map, Value, json};
use turbomcp_openapi::OpenApiProvider;

/// A provider for operations that are each written `METHOD /path | operationId | summary`.
///
/// A fourth column holds more of the operation, as JSON.
fn provider(operations: &[&str]) -> OpenApiProvider {
    let mut paths = Map::new();
    for line in operations {
        let columns: Vec<_> = line.split('|').map(str::trim).collect();
        let (method, path) = columns[0].split_once(' ').unwrap();
        let mut operation: Value =
            columns.get(3).map_or(json!({}), |more| serde_json::from_str(more).unwrap());
        operation["operationId"] = columns[1].into();
        operation["summary"] = columns[2].into();
        paths.entry(path).or_insert(json!({}))[method.to_lowercase()] = operation;
    }
    let document =
        json!({"openapi": "3.1.0", "info": {"title": "Library", "version": "1"}, "paths": paths});
    OpenApiProvider::from_string(&document.to_string()).unwrap()
}
