//! Lists a document's operations without any of the library's code.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value;

const METHODS: [&str; 9] =
    ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// Each operation as `METHOD /path`.
pub fn operations(file: &Path) -> Result<BTreeSet<String>, Box<dyn Error>> {
    let text = fs::read_to_string(file)?;
    let document: Value = if file.extension().is_some_and(|end| end == "json") {
        serde_json::from_str(&text)?
    } else {
        serde_saphyr::from_str(&text)?
    };
    let mut found = BTreeSet::new();
    let paths = members(&document["paths"]).chain(members(&document["x-ms-paths"]));
    for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
        let target = item["$ref"].as_str().and_then(|reference| {
            document.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy())
        });
        for item in [item].into_iter().chain(target) {
            let fixed = members(item).filter(|(key, _)| METHODS.contains(&key.as_str()));
            let methods = fixed.chain(members(&item["additionalOperations"]));
            found.extend(methods.map(|(method, _)| format!("{} {path}", method.to_uppercase())));
        }
    }
    Ok(found)
}

pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
