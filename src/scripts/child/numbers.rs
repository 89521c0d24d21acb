//! Takes the numbers that JavaScript would round into a script, and back out as they were.
//!
//! A large integer goes in as a string, since scripts compare ids with `===`. A string cannot
//! carry a mark, so this file remembers which digits came as a number.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    hash::BuildHasher,
};

use serde_json::Number;

use crate::{
    base::number::{
        self,
        text::{Token, rewrite},
    },
    scripts::doubt::DIGITS,
};

/// `Number.MAX_SAFE_INTEGER`.
const MAX_SAFE: &[u8] = b"9007199254740991";

/// How the replies wrote some digits.
#[derive(Clone, Copy, PartialEq)]
enum Written {
    AsNumber,
    AsString,
    BothWays,
}

/// What becomes of digits that came both ways, where the name of their member does not tell which.
#[derive(Clone, Copy)]
pub enum InDoubt {
    /// For the server, which knows the schemas.
    Mark,
    KeepString,
}

/// The large integers of all replies so far, by a hash of their digits, with and without the name
/// of their member. A record may hold one both ways, as `id` and `id_str`.
#[derive(Default)]
pub struct LargeIntegers(HashMap<u64, Written>);

impl LargeIntegers {
    /// A reply with its large integers as strings, and the other numbers that need their digits.
    pub fn quote<'a>(&mut self, reply: &'a [u8]) -> (Cow<'a, [u8]>, HashSet<&'a str>) {
        let (mut name, mut long) = (None, HashSet::new());
        let quoted = rewrite(reply, |token| {
            match token {
                Token::Name(next) => name = Some(next),
                Token::String(text) if is_large(text) => self.add(name, text, Written::AsString),
                Token::Number(digits) if is_large(digits.as_bytes()) => {
                    self.add(name, digits.as_bytes(), Written::AsNumber);
                    return Some(format!("\"{digits}\""));
                }
                Token::Number(digits) if is_long(digits) => drop(long.insert(digits)),
                Token::String(_) | Token::Number(_) => {}
            }
            None
        });
        (quoted, long)
    }

    /// The JSON with a number again for each string that came as one.
    pub fn unquote<'a>(&self, json: &'a [u8], in_doubt: InDoubt) -> Cow<'a, [u8]> {
        if self.0.is_empty() {
            return json.into();
        }
        let mut name = None;
        rewrite(json, |token| match token {
            Token::Name(next) => {
                name = Some(next);
                None
            }
            Token::String(text) if is_large(text) => {
                let written = |name| self.0.get(&self.key(name, text)).copied();
                let digits = String::from_utf8_lossy(text).into_owned();
                match (written(name).or_else(|| written(None))?, in_doubt) {
                    (Written::AsNumber, _) => Some(digits),
                    (Written::AsString, _) | (_, InDoubt::KeepString) => None,
                    (_, InDoubt::Mark) => Some(format!(r#"{{"{DIGITS}":"{digits}"}}"#)),
                }
            }
            _ => None,
        })
    }

    fn add(&mut self, name: Option<&[u8]>, digits: &[u8], written: Written) {
        for key in [self.key(name, digits), self.key(None, digits)] {
            let known = self.0.entry(key).or_insert(written);
            if *known != written {
                *known = Written::BothWays;
            }
        }
    }

    fn key(&self, name: Option<&[u8]>, digits: &[u8]) -> u64 {
        self.0.hasher().hash_one((name, digits))
    }
}

fn is_large(text: &[u8]) -> bool {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    (digits.len(), digits) > (MAX_SAFE.len(), MAX_SAFE) && digits.iter().all(u8::is_ascii_digit)
}

/// Whether a float would change it, or is so large that a call would take it for a rounded id.
fn is_long(digits: &str) -> bool {
    let is_safe = |it: Number| {
        let is_small = it.as_f64().is_some_and(|float| float.abs() < 2_f64.powi(53));
        is_small && number::has_value(&it, digits)
    };
    (digits.len() > 15 || digits.contains(['e', 'E'])) && !digits.parse().is_ok_and(is_safe)
}
