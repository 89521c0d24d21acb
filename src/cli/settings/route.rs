//! Reads a `[[route]]` table into a route rule.

use serde::{Deserialize, Deserializer, Serialize, de};
use turbomcp_openapi::{Effect, McpType, Paging, RouteRule};

use super::values::{list, roles};
use crate::cli::failure::{Result, flag_error};

/// The keys that say which operations match.
pub const MATCHING_KEYS: &[&str] = &["methods", "operations", "pattern", "priority"];
/// The keys that say what a rule does. It needs at least one.
pub const ACTION_KEYS: &[&str] = &["as", "effect", "paging", "listed", "fields", "redact", "roles"];

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Route {
    #[serde(rename = "as")]
    becomes: Option<Becomes>,
    effect: Option<Effect>,
    paging: Option<Paging>,
    listed: Option<bool>,
    #[serde(deserialize_with = "non_empty")]
    fields: Vec<String>,
    #[serde(deserialize_with = "non_empty")]
    redact: Vec<String>,
    #[serde(deserialize_with = "roles")]
    roles: Vec<Vec<String>>,
    #[serde(deserialize_with = "list")]
    pub methods: Vec<String>,
    #[serde(deserialize_with = "non_empty")]
    operations: Vec<String>,
    pattern: Option<String>,
    priority: i32,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Becomes {
    Tool,
    Resource,
    Skip,
    Internal,
}

fn non_empty<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<Vec<String>, D::Error> {
    let refusal = || de::Error::custom("the list is empty; name some, or leave the key out");
    Some(list(input)?).filter(|items| !items.is_empty()).ok_or_else(refusal)
}

impl Route {
    pub fn rule(&self) -> Result<RouteRule> {
        let rule = match self.becomes {
            Some(Becomes::Tool) => RouteRule::new(McpType::Tool),
            Some(Becomes::Resource) => RouteRule::new(McpType::Resource),
            Some(Becomes::Skip) => RouteRule::new(McpType::Skip),
            Some(Becomes::Internal) => RouteRule::internal(),
            None => RouteRule::default(),
        };
        let rule = self.effect.into_iter().fold(rule, RouteRule::effect);
        let rule = self.paging.clone().into_iter().fold(rule, RouteRule::paging);
        let rule = self.roles.iter().fold(rule, RouteRule::roles);
        let rule = self.listed.into_iter().fold(rule, RouteRule::listed);
        let mut rule = rule.redact(&self.redact).methods(&self.methods).priority(self.priority);
        if !self.fields.is_empty() {
            rule = rule.fields(&self.fields);
        }
        if !self.operations.is_empty() {
            rule = rule.operations(&self.operations);
        }
        let rule = self.pattern.iter().try_fold(rule, |rule, it| rule.pattern(it));
        rule.map_err(flag_error("[[route]]"))
    }
}
