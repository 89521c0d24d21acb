//! Reads the value of `_until`, and tests a reply against it.

use serde_json::Value;

use crate::{
    base::{mark::Mark, number},
    reply::{
        excerpt,
        json::{
            self, Json,
            path::{Slice, Step, steps},
        },
    },
    request::as_object,
};

const MAX_PATHS: usize = 20;
const MAX_PATH_BYTES: usize = 1000;
const MAX_CHOICES: usize = 100;
/// Of all paths and values, which a call holds while it waits.
const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 64;
const SHOWN_BYTES: usize = 120;

const EXPECTED: &str = r#"expected paths and their values, such as {"status": ["done", "failed"]}"#;

/// Paths as in `_fields`, each with the JSON of the values that it may have.
pub(crate) struct Condition(Vec<(String, Vec<String>)>);

/// Why a reply does not meet one path's part of a condition.
enum Miss {
    Absent,
    Other(String),
}

impl Condition {
    pub(super) fn parse(value: Value) -> Result<Self, String> {
        let given = as_object(value).ok().filter(|it| !it.is_empty()).ok_or(EXPECTED)?;
        if given.len() > MAX_PATHS {
            return Err(format!("{} paths are over the limit of {MAX_PATHS}", given.len()));
        }
        let (mut parts, mut bytes) = (Vec::new(), 0);
        for (path, wanted) in given {
            let choices: Vec<_> = match &wanted {
                Value::Array(choices) => choices.iter().map(number::to_json).collect(),
                Value::Object(_) => return Err(EXPECTED.to_owned()),
                only => vec![number::to_json(only)],
            };
            bytes += path.len() + choices.iter().map(String::len).sum::<usize>();
            let fault = if path.len() > MAX_PATH_BYTES || bytes > MAX_BYTES {
                format!("is over the limit of {MAX_PATH_BYTES} bytes a path and {MAX_BYTES} in all")
            } else if !(1..=MAX_CHOICES).contains(&choices.len()) {
                format!("needs 1 to {MAX_CHOICES} values; for an empty list, give [[]]")
            } else if choices.iter().any(|choice| Mark::find(choice).is_some()) {
                "has a value that was cut or masked, which cannot be waited for".to_owned()
            } else {
                let plain = path.trim().trim_start_matches("$.").replace("[*]", "[:]");
                parts.push((plain.replace("[]", "[:]"), choices));
                continue;
            };
            return Err(format!("`{}` {fault}", excerpt(&path, SHOWN_BYTES)));
        }
        Ok(Self(parts))
    }

    /// Fails with what the reply has instead.
    pub fn test(&self, reply: Option<&str>) -> Result<(), String> {
        let reply = reply.and_then(json::compact).ok_or("the reply is not JSON")?;
        let describe = |(path, choices): &(String, Vec<String>)| {
            let miss = test(Json(&reply), &steps(path).collect::<Vec<_>>(), choices, 0).err()?;
            let path = excerpt(path, SHOWN_BYTES);
            Some(match miss {
                Miss::Absent => format!("the reply has no `{path}`"),
                Miss::Other(value) => format!("`{path}` has {value}"),
            })
        };
        let misses: Vec<_> = self.0.iter().filter_map(describe).collect();
        if misses.is_empty() { Ok(()) } else { Err(misses.join("; ")) }
    }
}

/// Whether every value that `path` leads to is among the choices, and there is one.
fn test(value: Json, path: &[Step], choices: &[String], depth: usize) -> Result<(), Miss> {
    let each = |values: &mut dyn Iterator<Item = Json>, path| {
        let first = values.next().filter(|_| depth < MAX_DEPTH).ok_or(Miss::Absent)?;
        [first].into_iter().chain(values).try_for_each(|it| test(it, path, choices, depth + 1))
    };
    match path {
        [] if choices.iter().any(|choice| value.equals(Json(choice))) => Ok(()),
        [] if value.items().next().is_none() => Err(Miss::Other(excerpt(value.0, SHOWN_BYTES))),
        [Step::Items(slice), rest @ ..] => match value.string() {
            Some(text) => {
                let part = Value::from(within(*slice, || text.chars()).collect::<String>());
                test(Json(&part.to_string()), rest, choices, depth + 1)
            }
            None => each(&mut within(*slice, || value.items()), rest),
        },
        _ if value.is_array() => each(&mut value.items(), path),
        [Step::Members(slice), rest @ ..] => {
            each(&mut within(*slice, || value.members()).map(|member| member.value), rest)
        }
        // A name may read as several steps, as `example.com/state` does.
        _ => {
            let outcomes = value.members().filter_map(|member| {
                let name = member.name();
                let mut rest = path.iter();
                let is_next = steps(&name).all(|step| rest.next().is_some_and(|it| *it == step));
                is_next.then(|| test(member.value, rest.as_slice(), choices, depth + 1))
            });
            let mut found = outcomes.filter(|outcome| !matches!(outcome, Err(Miss::Absent)));
            found.next().unwrap_or(Err(Miss::Absent))
        }
    }
}

fn within<I: Iterator>(slice: Slice, all: impl Fn() -> I) -> impl Iterator<Item = I::Item> {
    let range = slice.within(if slice.counts_from_end() { all().count() } else { 0 });
    all().skip(range.start).take(range.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_value_of_every_path_must_be_among_its_choices() {
        let reply = r#"{"n": 2.0, "log": "a: done", "none": [], "tags": ["a", "b"], "a": {},
            "a.b/c": true, "jobs": [{"state": "up", "id": 1}, {"state": "down"}]}"#;
        for (condition, outcome) in [
            (json!({"n": 2, "a.b/c": [true], "log[-4:]": "done"}), Ok(())),
            (json!({"jobs.state": ["up", "down"], "$.jobs[-1].state": "down"}), Ok(())),
            (json!({"none": [[]], "tags": ["b", "a"]}), Ok(())),
            (json!({"jobs[*].state": "up"}), Err(r#"`jobs[:].state` has "down""#)),
            (json!({"jobs.id": 1}), Err("the reply has no `jobs.id`")),
            (json!({"none.state": "up"}), Err("the reply has no `none.state`")),
            (json!({"none": "up"}), Err("`none` has []")),
            (json!({"n": "2", "x": [null]}), Err("`n` has 2.0; the reply has no `x`")),
        ] {
            let tested = Condition::parse(condition.clone()).unwrap().test(Some(reply));
            assert_eq!(tested, outcome.map_err(str::to_owned), "{condition}");
        }
    }
}
