//! Measures a JSON-RPC message as it arrives, and finds its id and its arguments.
//!
//! It needs no more memory for a long message than for a short one, so it can find the id of one
//! that is too large to keep. It does not check that the message is JSON.

use std::ops::Range;

use rmcp::model::RequestId;

/// Longer than any key that is looked for.
const MAX_KEY_BYTES: usize = 16;
const MAX_ID_BYTES: usize = 1 << 10;
/// How many brackets are open around the members of `params`.
const PARAMS_DEPTH: usize = 2;

/// An amount of JSON.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Size {
    pub bytes: usize,
    /// Commas and opening brackets, which is one for each item or member, or each empty list.
    pub values: usize,
}

#[derive(Default)]
pub struct Scanner {
    size: Size,
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    /// The start of the last string since a comma.
    key: Vec<u8>,
    member: Member,
    has_method: bool,
    id: Vec<u8>,
    /// The size of all that comes before `params.arguments`, and of all up to its end.
    arguments_start: Option<Size>,
    arguments_end: Option<Size>,
}

/// The member of the outermost object whose value is being read.
#[derive(Default, Clone, Copy, PartialEq)]
enum Member {
    Id,
    Params,
    #[default]
    Other,
}

impl Scanner {
    pub fn scan(&mut self, mut rest: &[u8]) {
        while let Some((&byte, after)) = rest.split_first() {
            self.step(byte);
            let skipped = self.skip(after);
            self.size.bytes += skipped;
            rest = after.get(skipped..).unwrap_or_default();
        }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// Whether it has a method and an id, readable or not.
    pub fn is_request(&self) -> bool {
        self.has_method && !self.id.is_empty()
    }

    pub fn request_id(&self) -> Option<RequestId> {
        let is_whole = self.is_request() && self.id.len() < MAX_ID_BYTES;
        serde_json::from_slice(&self.id).ok().filter(|_| is_whole)
    }

    /// Where the object `params.arguments` lies, and how many values it holds.
    pub fn arguments(&self) -> Option<(Range<usize>, usize)> {
        let (start, end) = self.arguments_start.zip(self.arguments_end)?;
        Some((start.bytes..end.bytes, end.values - start.values))
    }

    /// Passes quickly over a string, and over what can be no end of the arguments, and gives its length.
    fn skip(&mut self, rest: &[u8]) -> usize {
        if self.member == Member::Id {
            0
        } else if self.in_string && !self.after_backslash {
            let length = memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len());
            self.key.extend(rest.iter().take(length.min(MAX_KEY_BYTES - self.key.len())));
            length
        } else if !self.in_string && self.depth > PARAMS_DEPTH {
            self.skip_nested(rest)
        } else {
            0
        }
    }

    /// Stops at a string, or at the bracket that leads back to the members of `params`.
    fn skip_nested(&mut self, rest: &[u8]) -> usize {
        let (mut depth, mut values) = (self.depth, self.size.values);
        let stop = rest.iter().position(|&byte| {
            let (opens, closes) = (matches!(byte, b'{' | b'['), matches!(byte, b'}' | b']'));
            let next = depth + usize::from(opens) - usize::from(closes);
            if byte == b'"' || next == PARAMS_DEPTH {
                return true;
            }
            depth = next;
            values += usize::from(opens || byte == b',');
            false
        });
        (self.depth, self.size.values) = (depth, values);
        stop.unwrap_or(rest.len())
    }

    fn step(&mut self, byte: u8) {
        let was_in_id = self.member == Member::Id;
        if self.in_string {
            self.step_in_string(byte);
        } else {
            self.step_between_strings(byte);
        }
        self.size.bytes += 1;
        if was_in_id && self.member == Member::Id && self.id.len() < MAX_ID_BYTES {
            self.id.push(byte);
        }
    }

    fn step_in_string(&mut self, byte: u8) {
        self.in_string = self.after_backslash || byte != b'"';
        self.after_backslash = !self.after_backslash && byte == b'\\';
        if self.in_string && self.key.len() < MAX_KEY_BYTES {
            self.key.push(byte);
        }
    }

    fn step_between_strings(&mut self, byte: u8) {
        match byte {
            b'"' => {
                self.in_string = true;
                self.key.clear();
            }
            b':' if self.depth == 1 => {
                self.has_method |= self.key == b"method";
                self.member = match self.key.as_slice() {
                    b"id" => Member::Id,
                    b"params" => Member::Params,
                    _ => Member::Other,
                };
            }
            b',' => {
                self.size.values += 1;
                self.key.clear();
                if self.depth == 1 {
                    self.member = Member::Other;
                }
            }
            b'{' | b'[' => {
                let in_params = self.depth == PARAMS_DEPTH && self.member == Member::Params;
                if in_params && byte == b'{' && self.key == b"arguments" {
                    self.arguments_start.get_or_insert(self.size);
                }
                self.size.values += 1;
                self.depth += 1;
            }
            b'}' | b']' => {
                self.depth = self.depth.saturating_sub(1);
                if self.depth == PARAMS_DEPTH && self.arguments_start.is_some() {
                    let end = Size { bytes: self.size.bytes + 1, ..self.size };
                    self.arguments_end.get_or_insert(end);
                } else if self.depth == 0 {
                    self.member = Member::Other;
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The id and the arguments, which must not depend on how the message is cut into chunks.
    fn found(message: &str) -> (Option<String>, Option<&str>) {
        let mut stepped = Scanner::default();
        message.bytes().for_each(|byte| stepped.step(byte));
        let with_chunks_of = |size| {
            let mut scanner = Scanner::default();
            message.as_bytes().chunks(size).for_each(|chunk| scanner.scan(chunk));
            assert_eq!(scanner.size().bytes, message.len());
            let id = scanner.request_id().map(|id| id.to_string());
            assert_eq!(scanner.size().values, stepped.size().values);
            (id, scanner.arguments().map(|(range, _)| &message[range]))
        };
        let whole = with_chunks_of(message.len());
        (1..20).for_each(|size| assert_eq!(with_chunks_of(size), whole));
        whole
    }

    #[test]
    fn only_the_outermost_id_of_a_request_counts() {
        for (message, id) in [
            (r#"{"id":7,"method":"m"}"#, Some("7")),
            (r#"{"method":"m","params":{"id":1,"a":[{"id":2}]}, "id" : "a,}\"" }"#, Some("a,}\"")),
            (
                r#"{"method":"m","params":{"a":"a long text with \"id\":3, and \\"},"id":4}"#,
                Some("4"),
            ),
            (r#"{"method":"m","params":{"id":1}}"#, None),
            (r#"{"method":"id"}"#, None),
            (r#"{"id":7,"result":{"method":"m"}}"#, None),
            (r#"[{"id":7,"method":"m"}]"#, None),
        ] {
            assert_eq!(found(message).0.as_deref(), id, "{message}");
        }
    }

    #[test]
    fn only_the_object_under_params_is_the_arguments() {
        for (message, arguments) in [
            (r#"{"params":{"_meta":{},"arguments": {"a":["}"]} ,"b":{}}}"#, Some(r#"{"a":["}"]}"#)),
            (r#"{"params":{"_meta":{"arguments":{}}}}"#, None),
            (r#"{"params":{"name":"arguments","b":{}}}"#, None),
            (r#"{"params":["arguments",{}]}"#, None),
            (r#"{"params":{"arguments":[{}]}}"#, None),
            (r#"{"other":{"arguments":{}}}"#, None),
            (r#"{"params":{"arguments":{"a":"#, None),
        ] {
            assert_eq!(found(message).1, arguments, "{message}");
        }
    }
}
