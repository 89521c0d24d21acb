//! Checks the response to a call or a read.

use serde_json::Value;

use super::{case::Expected, faults::Faults};

pub fn check(response: &Value, wanted: &Expected, faults: &mut Faults) {
    let result = &response["result"];
    let blocks = result["content"].as_array().or(result["contents"].as_array());
    let blocks = blocks.map_or(&[][..], Vec::as_slice);
    let protocol_error = response.get("error").map(Value::to_string);
    let texts: Vec<&str> = match &protocol_error {
        Some(error) => vec![error],
        None => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
    };
    let shown = texts.join("\n");

    let failed = protocol_error.is_some() || result["isError"] == true;
    faults.require(failed == wanted.error, || {
        format!("the call {}: {shown:.300}", if failed { "failed" } else { "succeeded" })
    });
    faults.require(!(wanted.is_error && protocol_error.is_some()), || {
        "a protocol error, which a model does not see, in place of `isError`".to_owned()
    });

    let first = texts.first().copied().unwrap_or_default();
    let first = serde_json::from_str(first).unwrap_or_else(|_| Value::from(first));
    if let Some(json) = &wanted.json {
        faults.equal("the first text block", &first, json);
    }
    faults.require(!wanted.first_block_is_json || first.is_array() || first.is_object(), || {
        "the first text block is no JSON array or object".to_owned()
    });
    if let Some(members) = &wanted.block {
        let has_all = |block: &Value| {
            members
                .iter()
                .all(|(key, value)| [&block[key], &block["resource"][key]].contains(&value))
        };
        faults.require(blocks.iter().any(has_all), || {
            format!("no block has {members:?}: {:.300}", result.to_string())
        });
    }
    faults.size("the answer", &response.to_string(), wanted.max_bytes);
    faults.words("the answer", &shown, &wanted.contains, &wanted.lacks);
}
