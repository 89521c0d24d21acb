//! JSON pointers (RFC 6901), and how those into other files are spelled.

use std::borrow::Cow;

use super::limits::MAX_ADDRESS_BYTES;

/// The pointer under which other files are mounted, each by its name.
pub(super) const FILES: &str = "/$files";

/// `pointer` with `key` appended as one token.
pub(crate) fn child(pointer: &str, key: &str) -> String {
    let mut longer = String::with_capacity(pointer.len() + key.len().min(MAX_ADDRESS_BYTES) + 8);
    longer.push_str(pointer);
    push(&mut longer, key);
    longer
}

/// A key is cut where the pointer passes the limit on its length, past which it leads nowhere.
pub(super) fn push(pointer: &mut String, key: &str) {
    pointer.push('/');
    for character in key.chars() {
        if pointer.len() > MAX_ADDRESS_BYTES {
            break;
        }
        match character {
            '~' => pointer.push_str("~0"),
            '/' => pointer.push_str("~1"),
            other => pointer.push(other),
        }
    }
}

/// The keys that a pointer names, or `None` if it is no pointer.
pub(super) fn keys(pointer: &str) -> Option<impl Iterator<Item = Cow<'_, str>>> {
    let mut tokens = pointer.split('/');
    (tokens.next() == Some("")).then(|| tokens.map(unescape))
}

/// Splits a pointer into another file into that file's name and the pointer within it.
pub(super) fn in_file(pointer: &str) -> Option<(Cow<'_, str>, &str)> {
    let rest = pointer.strip_prefix(FILES)?.strip_prefix('/')?;
    let (name, within) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    Some((unescape(name), within))
}

/// A pointer as a person would write it: `common.yaml#/Limit` for one into another file.
pub(crate) fn shown(pointer: &str) -> Cow<'_, str> {
    match in_file(pointer) {
        Some((name, "")) => name,
        Some((name, within)) => format!("{name}#{within}").into(),
        None => pointer.into(),
    }
}

/// The key that one token of a pointer spells.
pub(crate) fn unescape(token: &str) -> Cow<'_, str> {
    let Some((plain, escaped)) = token.split_once('~') else { return token.into() };
    let mut key = String::with_capacity(token.len()) + plain;
    for part in escaped.split('~') {
        key.extend(match part.split_at_checked(1) {
            Some(("0", rest)) => ["~", rest],
            Some(("1", rest)) => ["/", rest],
            _ => ["~", part],
        });
    }
    key.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escape_is_undone_once_and_a_stray_tilde_stays() {
        let tokens = ["a", "~1a~1b", "~01", "~~1", "a~", "~é~2"];
        assert_eq!(tokens.map(unescape), ["a", "/a/b", "~1", "~/", "a~", "~é~2"]);
    }
}
