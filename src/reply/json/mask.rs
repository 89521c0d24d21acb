//! Masks named fields of JSON text, in one pass and at any depth.

use serde::de::IgnoredAny;

use super::{Json, paths::paths, scan::value_length};
use crate::base::mark::MASK;

/// Begins each value of a JSON text sequence (RFC 7464).
const RECORD_SEPARATOR: char = '\u{1e}';

/// How many strings, one inside another, are opened. A deeper one is only searched for the names.
const MAX_NESTED_STRINGS: usize = 8;

/// What parts the steps of a path, and of a name that holds several.
const SEPARATORS: [char; 2] = ['.', '/'];

/// The paths to mask. One looks through arrays and JSON in strings, and may begin at any depth,
/// since the same record comes bare, in envelopes and in errors. Names match in any case.
pub(crate) struct Masks {
    paths: Vec<Vec<String>>,
    is_for_error: bool,
}

/// The steps that remain of each path that has begun to match.
type Begun<'a> = Vec<&'a [String]>;

impl Masks {
    pub fn new(fields: &[String]) -> Self {
        let steps = |path: &String| {
            path.split(SEPARATORS)
                .filter(|step| !step.is_empty())
                .map(str::to_ascii_lowercase)
                .collect()
        };
        Self { paths: paths(fields).iter().map(steps).collect(), is_for_error: false }
    }

    /// An error may quote a record in any notation, so it is searched more widely.
    pub fn for_error(self, is_for_error: bool) -> Self {
        Self { is_for_error, ..self }
    }

    /// The last name of each path. One that has only `*` has none.
    fn names(&self) -> impl Iterator<Item = Option<&String>> {
        self.paths.iter().map(|steps| steps.iter().rfind(|step| !takes_items(step)))
    }

    /// Whether a text of any format has the name of one of the fields.
    pub fn is_named_in(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        self.names().any(|name| name.is_none_or(|name| text.contains(name)))
    }

    /// Whether a text gives one of the fields a value, as `'ssn': 1`, `ssn=1` and `<ssn>1` do.
    fn is_assigned_in(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        let is_key = |(at, name): (usize, &str)| {
            let after = text.get(at + name.len()..).unwrap_or_default();
            !text.get(..at).unwrap_or_default().ends_with(char::is_alphanumeric)
                && after
                    .trim_start_matches(['\'', '"', '\\', ' ', ')', ']'])
                    .starts_with([':', '=', '>'])
        };
        self.names().flatten().any(|name| text.match_indices(name.as_str()).any(is_key))
    }

    /// `text`, which is [JSON](is_json), with the masks. `None` if it has none of the fields.
    pub fn apply(&self, text: &str) -> Option<String> {
        self.mask(text, self.paths.iter().map(Vec::as_slice).collect(), 0)
    }

    /// `begun` holds the paths that reach the next value. `text` lies inside `depth` strings.
    fn mask<'a>(&'a self, text: &str, mut begun: Begun<'a>, depth: usize) -> Option<String> {
        let (mut out, mut copied, mut at) = (String::new(), 0, 0);
        let mut hide = |start: usize, end: usize| {
            out.extend([text.get(copied..start).unwrap_or_default(), "\"", MASK, "\""]);
            copied = end;
        };
        // The paths that reach each open object.
        let mut objects = Vec::<Begun>::new();
        while let Some(byte) = text.as_bytes().get(at) {
            let start = at;
            at += 1;
            match byte {
                b'{' => objects.push(std::mem::take(&mut begun)),
                b'}' => begun = objects.pop().unwrap_or_default(),
                b'[' if enter_array(text, start, &mut begun) => {
                    at = start + value_at(text, start).len();
                    hide(start, at);
                }
                b'"' => {
                    let string = value_at(text, start);
                    at = start + string.len();
                    let after = text.get(at..).unwrap_or_default().trim_ascii_start();
                    let Some(after) = after.strip_prefix(':') else {
                        if self.is_in_string(string, &begun, depth) {
                            hide(start, at);
                        }
                        continue;
                    };
                    let name = Json(string).string().unwrap_or_default();
                    let outer = objects.last().map_or(&[][..], Vec::as_slice);
                    if self.advance(outer, &name, &mut begun) {
                        let start = text.len() - after.trim_ascii_start().len();
                        let value = value_at(text, start);
                        at = start + value.len();
                        if value != "null" {
                            hide(start, at);
                        }
                    }
                }
                _ => {}
            }
        }
        (copied > 0).then(|| out + text.get(copied..).unwrap_or_default())
    }

    /// Records also come as text: in an error that quotes one, or as a stored copy of one. All of
    /// such a string is masked, since an edit of the rest could rename the field.
    fn is_in_string<'a>(&'a self, string: &str, begun: &Begun<'a>, depth: usize) -> bool {
        // Without an escape it has no double quotes. Python prints a record with single ones.
        let has_other_notation = |text: &str| self.is_for_error || text.contains("{'");
        if !string.contains('\\') && !has_other_notation(string) {
            return false;
        }
        let Some(text) = Json(string).string().filter(|_| depth < MAX_NESTED_STRINGS) else {
            return self.is_named_in(string);
        };
        // Words before a record may hold a lone quote.
        let record = text.find('{').and_then(|start| text.get(start..));
        has_other_notation(&text) && self.is_assigned_in(&text)
            || record.and_then(|record| self.mask(record, begun.clone(), depth + 1)).is_some()
    }

    /// Takes the step to a member, and tells whether a path ends there. A name may hold dots.
    fn advance<'a>(&'a self, outer: &[&'a [String]], name: &str, begun: &mut Begun<'a>) -> bool {
        begun.clear();
        for steps in outer.iter().copied().chain(self.paths.iter().map(Vec::as_slice)) {
            let by_name = name.split(SEPARATORS).filter(|it| !it.is_empty()).try_fold(
                steps,
                |steps, part| {
                    let (step, rest) = steps.split_first()?;
                    (step == "*" || step.eq_ignore_ascii_case(part)).then_some(rest)
                },
            );
            let by_star = steps.split_first().filter(|(step, _)| *step == "*").map(|(_, it)| it);
            for rest in by_name.into_iter().chain(by_star).filter(|it| it.len() < steps.len()) {
                if !begun.contains(&rest) {
                    begun.push(rest);
                }
            }
        }
        begun.iter().any(|rest| rest.is_empty())
    }
}

/// Whether a step may stand for an array's items. An index masks them all, since they may move.
fn takes_items(step: &str) -> bool {
    step == "*" || step.bytes().all(|byte| byte.is_ascii_digit())
}

/// Takes the step to the items of the array at `start`, and tells whether to mask it whole. Where
/// a path ends at items that are all objects, they keep their names.
fn enter_array(text: &str, start: usize, begun: &mut Begun) -> bool {
    let mut is_masked = false;
    for steps in begun.clone() {
        match steps {
            [step] if takes_items(step) => {
                let mut items = Json(value_at(text, start)).items();
                is_masked |= items.any(|item| step != "*" || !item.is_object());
            }
            [step, rest @ ..] if takes_items(step) && !begun.contains(&rest) => begun.push(rest),
            _ => {}
        }
    }
    is_masked
}

/// The value that begins at `start`, or all the rest if it has no end.
fn value_at(text: &str, start: usize) -> &str {
    let rest = text.get(start..).unwrap_or_default();
    value_length(rest).and_then(|length| rest.get(..length)).unwrap_or(rest)
}

/// Whether `text` is objects or arrays, one or a stream of them. If it `is_declared` as JSON, one
/// value of another type will do.
pub(crate) fn is_json(text: &str, is_declared: bool) -> bool {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == RECORD_SEPARATOR);
        if !rest.starts_with(['{', '[']) {
            return rest.is_empty() || is_declared && super::is_valid(text);
        }
        let value = value_at(rest, 0);
        if serde_json::from_str::<IgnoredAny>(value).is_err() {
            return false;
        }
        rest = rest.get(value.len()..).unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_masked_however_it_is_written_and_wherever_it_lies() {
        for (path, text) in [
            ("c.ssn", r#"[{"id": 1, "c": {"ssn" : ?}}, {"c": [{"ssn": ?}, [{"ssn": ?}]]}]"#),
            ("c.ssn", r#"{"error": {"got": {"c": {"ssn": ?}}}, "ssn": 1, "d": {"ssn": "c"}}"#),
            ("c.ssn", r#"{"c": {"ssn": ?, "x": {"ssn": 1}, "ssn": ?}, "c": {"\u0073sn": ?}}"#),
            ("c.ssn", r#"{"C": {"SSN": ?}, "c.ssn": ?, "c": {"ssn": null}, "t": "\"ssn\": {"}"#),
            ("$.c[*].ssn", "{\"c\":{\"ssn\":?}}\n\u{1e}{\"c\":{\"c\":{\"ssn\":?}}}\n"),
            ("data.*", r#"{"data": {"a": ?, "tls.key": ?, "": ?, "\ud800": ?}, "b": 1}"#),
            ("notes.k8s.io/last", r#"{"notes": {"k8s.io/last": ?, "k8s.io/first": "é"}}"#),
        ] {
            for value in ["\"6789\"", "-6.7e89", r#"{"a": ["}\""]}"#, "[1]", "false"] {
                let given = text.replace('?', value);
                assert!(is_json(&given, false), "{given}");
                let masked = Masks::new(&[path.to_owned()]).apply(&given);
                assert_eq!(masked, Some(text.replace('?', &format!("\"{MASK}\""))));
            }
        }
    }

    #[test]
    fn a_string_is_masked_if_it_holds_json_with_the_field() {
        let masks = Masks::new(&["c.ssn".to_owned()]);
        let quote = |text: &str| serde_json::Value::from(text).to_string();
        let record = r#"{"c": {"ssn": 6789}}"#;
        let nest = |inner: String, _| format!(r#"{{"a": {}}}"#, quote(&inner));
        for (text, string) in [
            ("?", quote(record)),
            (r#"{"c": [?, ?], "d": "{\"ssn\": 1}"}"#, quote(r#"{"ssn": 6789}"#)),
            (r#"{"error": ?}"#, quote(&format!(r#"a 5" nail: [{record}, {{"d"#))),
            ("[?]", quote(record).replace("6789", r"6789 \ud800")),
            ("[?]", quote(&(0..12).fold(record.to_owned(), nest))),
        ] {
            let masked = text.replace('?', &quote(MASK));
            assert_eq!(masks.apply(&text.replace('?', &string)), Some(masked));
        }
        assert_eq!(masks.apply(r#"["if (a) { say(\"ssn\") }}", "{\"\\", "{\"é\":"]"#), None);
    }

    #[test]
    fn no_depth_hides_a_field() {
        let text = [&r#"{"a":["#.repeat(50_000), r#"{"ssn":6789}"#, &"]}".repeat(50_000)].concat();
        assert!(is_json(&text, false));
        assert!(!Masks::new(&["ssn".to_owned()]).apply(&text).unwrap().contains("6789"));
    }
}
