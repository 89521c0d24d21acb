//! Reads the value of `_edit`: a JSON Patch (RFC 6902), with `replace_text` as one more operation.

use std::fmt;

use serde_json::{Map, Value};

use crate::{
    base::{mark::Mark, number, text::unknown},
    reply::excerpt,
    request::as_object,
    schema::Budget,
    spec::unescape,
};

const MAX_STEPS: usize = 1000;
pub(super) const MAX_DEPTH: usize = 64;

const OPERATIONS: [&str; 7] = ["add", "remove", "replace", "replace_text", "move", "copy", "test"];
const EXPECTED: &str =
    r#"expected a list of steps, such as [{"op": "replace", "path": "/title", "value": "New"}]"#;

pub(crate) struct Step {
    pub(super) path: Pointer,
    pub(super) action: Action,
}

pub(super) enum Action {
    Add(Value),
    Remove,
    Replace(Value),
    ReplaceText { old: String, new: String },
    Move(Pointer),
    Copy(Pointer),
    Test(Value),
}

/// The tokens of a JSON pointer (RFC 6901).
#[derive(Clone, Default, PartialEq)]
pub(super) struct Pointer(pub Vec<String>);

impl Pointer {
    pub fn written(tokens: &[String]) -> String {
        tokens.iter().map(|it| format!("/{}", it.replace('~', "~0").replace('/', "~1"))).collect()
    }

    /// As a message names it.
    pub fn quoted(tokens: &[String]) -> String {
        match tokens {
            [] => "the record".to_owned(),
            _ => format!("`{}`", excerpt(&Self::written(tokens), 200)),
        }
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Self::quoted(&self.0))
    }
}

/// Models also give a lone step, and the list or each step as JSON in a string.
pub(super) fn parse(value: Value) -> Result<Vec<Step>, String> {
    let parsed = Budget::default().parse(value.as_str().unwrap_or_default())?;
    let steps = match parsed.unwrap_or(value) {
        Value::Array(steps) if !steps.is_empty() => steps,
        step @ Value::Object(_) => vec![step],
        _ => return Err(EXPECTED.to_owned()),
    };
    if steps.len() > MAX_STEPS {
        return Err(format!("{} steps are over the limit of {MAX_STEPS}", steps.len()));
    }
    let read = |(index, step)| {
        let members = as_object(step).map_err(|_| EXPECTED)?;
        Members(members).step().map_err(|reason| format!("step {}: {reason}", index + 1))
    };
    steps.into_iter().enumerate().map(read).collect()
}

/// A step's members. Those that its operation does not use are ignored, as RFC 6902 asks.
struct Members(Map<String, Value>);

impl Members {
    fn step(mut self) -> Result<Step, String> {
        let (op, path) = (self.text("op")?, self.pointer("path")?);
        let action = match op.as_str() {
            "add" => Action::Add(self.unmarked("value")?),
            "remove" => Action::Remove,
            "replace" => Action::Replace(self.unmarked("value")?),
            "replace_text" => match (self.text("old")?, self.unmarked("new")?) {
                (old, _) if old.is_empty() => return Err("`old` is empty".to_owned()),
                (old, new) => Action::ReplaceText { old, new: text("new", new)? },
            },
            "move" => Action::Move(self.pointer("from")?),
            "copy" => Action::Copy(self.pointer("from")?),
            "test" => Action::Test(self.unmarked("value")?),
            other => return Err(unknown("`op`", other, &OPERATIONS)),
        };
        Ok(Step { path, action })
    }

    fn take(&mut self, name: &str) -> Result<Value, String> {
        self.0.swap_remove(name).ok_or_else(|| format!("it needs `{name}`"))
    }

    fn text(&mut self, name: &str) -> Result<String, String> {
        text(name, self.take(name)?)
    }

    fn unmarked(&mut self, name: &str) -> Result<Value, String> {
        let value = self.take(name)?;
        // A mark may be a member, or lie in a string of base64.
        let is_marked = |it: &Value| it.as_str().and_then(Mark::find).is_some();
        if number::find(&value, &is_marked).is_some() || Mark::find(&value.to_string()).is_some() {
            return Err(format!(
                "`{name}` holds the mark of a value that was cut, made brief or masked, so it is \
                 not the real value. Do not just remove the mark. Name only the part that \
                 changes, by a longer `path` or with `replace_text`"
            ));
        }
        Ok(value)
    }

    fn pointer(&mut self, name: &str) -> Result<Pointer, String> {
        let written = text(name, self.unmarked(name)?)?;
        let mut tokens = written.split('/');
        let has_stray_tilde = written.split('~').skip(1).any(|it| !it.starts_with(['0', '1']));
        if tokens.next() != Some("") || has_stray_tilde {
            return Err(format!(
                "`{name}` is no JSON pointer, such as /items/0/name; in a name, write / as ~1 and \
                 ~ as ~0"
            ));
        } else if tokens.clone().count() > MAX_DEPTH {
            return Err(format!("`{name}` is deeper than the limit of {MAX_DEPTH} levels"));
        }
        Ok(Pointer(tokens.map(|token| unescape(token).into_owned()).collect()))
    }
}

fn text(name: &str, value: Value) -> Result<String, String> {
    match (number::literal(&value).is_some(), value) {
        (false, Value::String(text)) => Ok(text),
        _ => Err(format!("`{name}` must be a string")),
    }
}
