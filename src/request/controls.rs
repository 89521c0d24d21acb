//! Reads the arguments that control a call and are not sent, such as `_fields` and `_pages`.

use serde_json::{Map, Value};

use super::{Builder, Faults};
use crate::catalog::controls::{FIELDS, PAGES};

/// The most pages that one call may ask for.
const MAX_PAGES: u32 = 100;

/// What the caller asked of a call, beside its request.
#[derive(Clone)]
pub(crate) struct Controls {
    pub fields: Vec<String>,
    pub pages: u32,
}

impl Default for Controls {
    fn default() -> Self {
        Self { fields: Vec::new(), pages: 1 }
    }
}

impl Builder<'_> {
    /// Takes the controls out of the arguments that no parameter has claimed.
    pub(super) fn controls(&self, given: &mut Map<String, Value>, faults: &mut Faults) -> Controls {
        let mut take = |name| given.swap_remove(name).filter(|value| !value.is_null());
        let mut controls = Controls::default();
        match take(FIELDS).map(field_list) {
            Some(Some(fields)) => controls.fields = fields,
            Some(None) => {
                faults.invalid(FIELDS, r#"expected a list of names, such as ["id", "user.login"]"#)
            }
            None => {}
        }
        let Some(pages) = take(PAGES) else { return controls };
        let count = pages.as_f64().or_else(|| pages.as_str()?.trim().parse().ok());
        match count.filter(|count| count.fract() == 0.0 && *count >= 1.0) {
            Some(count) if count > 1.0 && !self.operation.is_read_only() => {
                faults.invalid(PAGES, "only a read has pages; leave it out");
            }
            // The reply says so when more pages remain.
            Some(count) => controls.pages = (count as u32).min(MAX_PAGES),
            None => faults.invalid(PAGES, format!("expected a whole number from 1 to {MAX_PAGES}")),
        }
        controls
    }
}

/// Each entry may hold several paths, with commas between them.
fn field_list(value: Value) -> Option<Vec<String>> {
    let names: Vec<String> = match value {
        Value::String(text) if text.trim_start().starts_with('[') => {
            serde_json::from_str(&text).ok()?
        }
        Value::String(text) => vec![text],
        list => serde_json::from_value(list).ok()?,
    };
    let has_path = |name: &String| name.contains(|c: char| c != ',' && !c.is_whitespace());
    Some(names.into_iter().filter(has_path).collect())
}
