//! Writes what the user is asked.
//!
//! Every line begins with words or a sign of ours, and no text of the model's or the document's can
//! break a line. So none of it can pose as a part of the question.

use std::{fmt::Write, time::Duration};

use http::header::{ACCEPT, CONTENT_TYPE};

use super::fingerprint::Fingerprint;
use crate::{
    CallContext,
    catalog::Effect,
    engine::{
        PreparedCall, Question, Target,
        preview::{shown, shown_template},
    },
    request::{Request, UNCHECKED},
};

/// The most that is shown of a URL or a body, and of each header.
const SHOWN_BYTES: usize = 2000;
const SHOWN_HEADER_BYTES: usize = 200;
const SHOWN_CHANGES_BYTES: usize = 8000;

pub(super) fn about_call(call: &PreparedCall) -> Question {
    let (name, effect) = (call.operation().name(), call.worst_effect());
    // Not as the interceptors left it: they may add a time or a nonce.
    let bound = call.as_built.as_ref().map_or(&call.request, |as_built| &as_built.request);
    let mut shown = shown(call);
    shown.body.take_if(|_| call.edit.is_some());
    let mut message = format!(
        "{} {}\nSend this request? It is {name}, which {}.",
        shown.method,
        one_line(shown.url.as_str(), SHOWN_BYTES),
        effect.verb()
    );
    for other in call.operations().skip(1) {
        let (name, verb) = (other.name(), other.effect().verb());
        let _ = write!(message, "\nThe API may take it for {name}, which {verb}.");
    }
    if call.controls.is_on(&UNCHECKED) {
        message += "\nThe call is unchecked: it may hold what the API's document does not allow.";
    }
    describe(&shown, &call.request, &mut message);
    for change in call.edit.iter().flat_map(|plan| plan.changes(SHOWN_CHANGES_BYTES)) {
        let _ = write!(message, "\nChange: {}", one_line(&change, usize::MAX));
    }
    let record = call.edit.as_ref().map(|plan| plan.record.as_str());
    Question {
        message,
        operations: call.operations().map(|operation| operation.name().to_owned()).collect(),
        effect,
        context: call.context.clone(),
        timeout: call.target.service.settings.asking.timeout,
        fingerprint: Fingerprint::of_call(&call.context, name, bound, record),
    }
}

pub(super) fn about_tool(
    targets: &[Target],
    details: &str,
    context: &CallContext,
    timeout: Duration,
) -> Question {
    let mut message = String::new();
    for target in targets {
        let operation = target.operation();
        let url = one_line(&shown_template(target), SHOWN_BYTES);
        let (method, name, verb) = (&operation.method, operation.name(), operation.effect().verb());
        let _ = writeln!(message, "{method} {url} ({name}, which {verb})");
    }
    message += "Let what follows send these requests, any number of times and with any values?";
    // JavaScript ends a line, and so a comment, at each of these.
    let breaks = ['\r', '\u{2028}', '\u{2029}'];
    for line in details
        .lines()
        .flat_map(|line| line.split_inclusive(breaks).chain(line.is_empty().then_some("")))
    {
        let code = line.trim_start_matches(['\t', ' ']);
        let indent = line.strip_suffix(code).unwrap_or_default().replace('\t', "    ");
        let _ = write!(message, "\n| {indent}{}", one_line(code, usize::MAX));
    }
    let operations = || targets.iter().map(Target::operation);
    Question {
        operations: operations().map(|operation| operation.name().to_owned()).collect(),
        effect: operations().map(|operation| operation.effect()).max().unwrap_or(Effect::Read),
        context: context.clone(),
        timeout,
        fingerprint: Fingerprint::of_tool(context, &message, details),
        message,
    }
}

/// Adds the headers that the call itself sets, since one can change what a request does, and the body.
fn describe(shown: &Request, own: &Request, message: &mut String) {
    let is_shown =
        |name: &_| own.headers.contains_key(name) && name != ACCEPT && name != CONTENT_TYPE;
    for (name, value) in shown.headers.iter().filter(|(name, _)| is_shown(*name)) {
        let header = format!("{name}: {}", String::from_utf8_lossy(value.as_bytes()));
        let _ = write!(message, "\nHeader: {}", one_line(&header, SHOWN_HEADER_BYTES));
    }
    let Some(body) = shown.body.as_ref().filter(|body| !body.is_empty()) else { return };
    let _ = match str::from_utf8(body) {
        Ok(text) if text.len() > SHOWN_BYTES => {
            let start = one_line(text, SHOWN_BYTES);
            write!(message, "\nBody, of which only the start is shown: {start}")
        }
        Ok(text) => write!(message, "\nBody: {}", one_line(text, SHOWN_BYTES)),
        Err(_) => write!(message, "\nBody: {} bytes that are not text", body.len()),
    };
}

/// Up to `bytes` of the text, with each character spelled out that does not show as itself.
fn one_line(text: &str, bytes: usize) -> String {
    let mut line = String::new();
    for (at, c) in text.char_indices() {
        if at >= bytes {
            return format!("{line} [and {} more bytes]", text.len() - at);
        }
        // Alone, a combining mark would be spelled out too.
        if c.is_ascii_graphic() || (!is_blank(c) && format!("a{c}").escape_debug().count() == 2) {
            line.push(c);
        } else if c.is_ascii() {
            line.extend(c.escape_debug());
        } else {
            line.extend(c.escape_unicode());
        }
    }
    line
}

/// The letters, marks and symbols that Rust calls printable, though they show as nothing: those of
/// Unicode's `Default_Ignorable_Code_Point`, and four blanks.
fn is_blank(c: char) -> bool {
    matches!(
        u32::from(c),
        0x34f | 0x115f | 0x1160 | 0x17b4 | 0x17b5 | 0x180b..=0x180f | 0x3164 | 0xfe00..=0xfe0f
            | 0xffa0 | 0xe0100..=0xe01ef | 0x2800 | 0xfffc | 0x16fe4 | 0x1d159
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_breaks_reorders_or_hides_in_a_line_is_spelled_out() {
        let text = "a\r\n\u{1b}[2J\u{85}\u{2028}\u{202e}\u{200b}\u{feff}\u{e0041}";
        let spelled = r"a\r\n\u{1b}[2J\u{85}\u{2028}\u{202e}\u{200b}\u{feff}\u{e0041}";
        assert_eq!(one_line(text, 100), spelled);
        let plain = r#"{"name": "Zoë's \"猫\" नमस्ते 🐈"}"#;
        assert_eq!(one_line(plain, 100), plain);
    }

    #[test]
    fn every_ignorable_character_and_every_unusual_space_is_spelled_out() {
        let invisible = regex::Regex::new(r"[\p{Default_Ignorable_Code_Point}\s\p{Cf}]").unwrap();
        let all: String = ('!'..='\u{e0fff}').collect();
        for found in invisible.find_iter(&all) {
            assert!(one_line(found.as_str(), 4).starts_with(r"\u{"), "{found:?}");
        }
    }

    #[test]
    fn a_long_text_is_cut_between_characters() {
        assert_eq!(one_line("aé猫b", 2), "aé [and 4 more bytes]");
    }
}
