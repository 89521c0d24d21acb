//! Lists the byte strings that give a secret away: the secret itself, its base64 and its hex.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};

use crate::net::header::Header;

/// A shorter secret is hidden only where it stands as a word of its own.
const DISTINCT: usize = 8;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Form {
    pub bytes: Vec<u8>,
    pub whole_word: bool,
}

/// The forms of those parts of `secrets` that have at least `shortest` bytes.
pub(super) fn forms_of<'a>(
    secrets: impl IntoIterator<Item = &'a str>,
    shortest: usize,
) -> Vec<Form> {
    let parts = secrets.into_iter().flat_map(parts_of).filter(|part| part.len() >= shortest);
    parts.flat_map(|part| encodings(&part)).collect()
}

fn encodings(secret: &str) -> Vec<Form> {
    let mut all = vec![secret.as_bytes().to_vec()];
    if !secret.is_ascii() {
        // This is Latin-1, and also what every second byte of UTF-16 holds.
        let low_bytes: Vec<u8> = secret.encode_utf16().map(|unit| unit as u8).collect();
        all.extend(Some(low_bytes).filter(|bytes| bytes.len() >= super::SHORTEST));
    }
    if secret.len() >= DISTINCT {
        // A caller's own token comes here with each call, and `hex::encode` is much slower.
        let mut digits = vec![0; 2 * secret.len()];
        let _ = hex::encode_to_slice(secret, &mut digits);
        all.extend([digits.to_ascii_uppercase(), digits]);
        all.extend(base64_cores(secret));
    }
    all.into_iter().map(|bytes| Form { bytes, whole_word: secret.len() < DISTINCT }).collect()
}

/// Inside longer base64 a secret starts at one of three offsets. For each, the characters that
/// depend on the secret alone.
fn base64_cores(secret: &str) -> Vec<Vec<u8>> {
    let mut cores = Vec::new();
    for offset in 0..3usize {
        let padded = [&vec![0; offset], secret.as_bytes()].concat();
        let encoded = BASE64_STANDARD_NO_PAD.encode(&padded);
        let Some(core) = encoded.get((offset * 8).div_ceil(6)..padded.len() * 8 / 6) else {
            continue;
        };
        if core.contains('+') || core.contains('/') {
            cores.push(core.replace('+', "-").replace('/', "_").into());
        }
        cores.push(core.into());
    }
    cores
}

/// A credential as the user gave it, and the pieces of it that a server may echo alone.
fn parts_of(secret: &str) -> Vec<String> {
    let secret = secret.trim_start_matches('\u{feff}').trim();
    let mut parts = vec![secret.to_owned()];
    let mut pair = secret.to_owned();
    if let Some((word, token)) = secret.split_once(' ').filter(|(word, _)| is_scheme_word(word)) {
        let token = token.trim_start();
        // `Bearer REDACTED` tells more than `REDACTED`. Another word may start a passphrase.
        if ["bearer", "basic", "token"].iter().any(|known| word.eq_ignore_ascii_case(known)) {
            parts.clear();
        }
        parts.push(token.to_owned());
        let decoded = BASE64_STANDARD.decode(token).ok().and_then(|it| String::from_utf8(it).ok());
        pair = decoded.filter(|_| word.eq_ignore_ascii_case("basic")).unwrap_or(token.to_owned());
    }
    if let Some((user, password)) = pair.split_once(':') {
        parts.extend([BASE64_STANDARD.encode(&pair), password.to_owned()]);
        // Many APIs take the key as the user name, with an empty or a dummy password.
        if password.len() <= 1 || user.len() >= 20 && !user.contains('@') {
            parts.push(user.to_owned());
        }
    }
    let is_secret = |(name, value): &(&str, &str)| {
        Header::is_credential(name, value) || value.len() >= 16 && !value.contains(['@', ':', ' '])
    };
    parts.extend(parameters(secret).filter(is_secret).map(|(_, value)| value.to_owned()));
    parts
}

/// The pairs of a credential such as `Token token="abc", realm=api` (RFC 9110, 11.2).
fn parameters(mut rest: &str) -> impl Iterator<Item = (&str, &str)> {
    const SEPARATORS: [char; 4] = [' ', ',', ';', '&'];
    std::iter::from_fn(move || {
        let (before, after) = rest.split_once('=')?;
        let (name, after) = (before.trim_end().rsplit(SEPARATORS).next()?, after.trim_start());
        let split = match after.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"'),
            None => after.split_once(SEPARATORS),
        };
        let value;
        (value, rest) = split.unwrap_or((after, ""));
        Some((name, value))
    })
}

fn is_scheme_word(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
}
