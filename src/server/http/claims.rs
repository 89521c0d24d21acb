//! Reads the claims of a verified JWT.

use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Claims {
    pub iss: Value,
    pub exp: f64,
    sub: Option<String>,
    client_id: Option<String>,
    azp: Option<String>,
    /// Two more names for the client.
    appid: Value,
    cid: Value,
    /// RFC 9068 has a string of words here. Issuers also use a list, and the name `scp`.
    scope: Value,
    scp: Value,
}

impl Claims {
    pub fn client(&self) -> Option<&str> {
        let standard = self.client_id.as_deref().or(self.azp.as_deref());
        standard.or(self.appid.as_str()).or(self.cid.as_str())
    }

    pub fn subject(&self) -> &str {
        self.sub.as_deref().or(self.client()).unwrap_or("unnamed")
    }

    pub fn grants(&self, wanted: &str) -> bool {
        // Entra is asked for `api://app/write`, and grants `write`.
        let short = wanted.split_once("://").and_then(|(_, rest)| rest.rsplit_once('/'));
        let short = short.map(|(_, last)| last).filter(|last| !last.is_empty());
        let is_it = |word: &str| word == wanted || Some(word) == short;
        [&self.scope, &self.scp].into_iter().any(|claim| match claim {
            Value::String(words) => words.split(' ').any(is_it),
            Value::Array(items) => items.iter().filter_map(Value::as_str).any(is_it),
            _ => false,
        })
    }
}

/// The roles at `path`. A role's name may hold spaces, so a string is one role.
pub fn roles(claims: &Value, path: &str) -> Vec<String> {
    match find(claims, path) {
        Some(Value::String(role)) => vec![role.clone()],
        Some(Value::Array(all)) => all.iter().filter_map(Value::as_str).map(Into::into).collect(),
        _ => Vec::new(),
    }
}

/// A claim's name may contain dots, as a URL does, so each level tries the longest name first.
fn find<'a>(claims: &'a Value, path: &str) -> Option<&'a Value> {
    claims.get(path).or_else(|| {
        let mut splits = path.rmatch_indices('.').filter_map(|(at, _)| path.split_at_checked(at));
        splits.find_map(|(name, rest)| find(claims.get(name)?, rest.get(1..)?))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn roles_are_read_from_a_claim_of_that_very_name_or_else_along_the_path() {
        for (path, claims, expected) in [
            ("roles", json!({"roles": ["a", 1, ["b"], "c"]}), &["a", "c"][..]),
            ("roles", json!({"roles": "a b"}), &["a b"]),
            ("roles", json!({"roles": {"a": true}, "groups": ["a"]}), &[]),
            ("realm.roles", json!({"realm": {"roles": ["a"]}, "roles": ["b"]}), &["a"]),
            ("realm.roles", json!({"realm": {"roles": ["a"]}, "realm.roles": []}), &[]),
            ("https://a.example/roles", json!({"https://a.example/roles": ["a"]}), &["a"]),
            ("apps.my.app.roles", json!({"apps": {"my.app": {"roles": ["a"]}}}), &["a"]),
            ("realm.roles", json!({"realm": "a"}), &[]),
        ] {
            assert_eq!(roles(&claims, path), expected, "{path} in {claims}");
        }
    }
}
