//! A secret in, the forms in which a server may echo it out.
//!
//! Percent, JSON and HTML encoders differ in which characters they escape, but all leave letters
//! and digits alone. So a form is found by its longest run of those, and the characters around
//! that run are then matched one by one, each in any of its spellings.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

/// A shorter secret is hidden only where it stands as a word of its own.
const DISTINCT: usize = 8;
/// Enough to make false hits rare, while the searcher stays quick to build.
const LONGEST_ANCHOR: usize = 16;

#[derive(Clone)]
pub(super) struct Form {
    before: String,
    pub anchor: Vec<u8>,
    after: String,
    whole_word: bool,
    /// UTF-16, which a reply may be decoded from later.
    pub wide: bool,
}

pub(super) fn forms_of(secret: &str) -> Vec<Form> {
    let mut forms = Form::spelled(secret, secret.len() < DISTINCT);
    if secret.len() >= DISTINCT {
        forms.extend(base64_cores(secret).iter().flat_map(|core| Form::spelled(core, false)));
        forms.push(Form { wide: true, ..Form::exact(widen(secret.as_bytes()), "", false) });
    }
    forms
}

/// ASCII as it stands inside UTF-16 of either byte order.
pub(super) fn widen(text: &[u8]) -> Vec<u8> {
    text.iter().flat_map(|&byte| [0, byte]).skip(1).collect()
}

/// Inside longer base64 a secret starts at one of three offsets. For each, the characters that
/// depend on the secret alone.
fn base64_cores(secret: &str) -> Vec<String> {
    let mut cores = Vec::new();
    for offset in 0..3usize {
        let padded = [&vec![0; offset], secret.as_bytes()].concat();
        for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
            let encoded = engine.encode(&padded);
            let core = encoded.chars().take(padded.len() * 8 / 6).skip((offset * 8).div_ceil(6));
            cores.push(core.collect());
        }
    }
    cores.dedup();
    cores
}

impl Form {
    fn exact(anchor: Vec<u8>, after: &str, whole_word: bool) -> Self {
        Self { before: String::new(), anchor, after: after.to_owned(), whole_word, wide: false }
    }

    fn spelled(text: &str, whole_word: bool) -> Vec<Self> {
        let runs = text.split(|c: char| !c.is_ascii_alphanumeric());
        let longest = runs.max_by_key(|run| run.len()).unwrap_or_default();
        let anchor = longest.get(..LONGEST_ANCHOR).unwrap_or(longest);
        if let Some((before, after)) = text.split_once(anchor).filter(|_| !anchor.is_empty()) {
            let form = Self::exact(anchor.into(), after, whole_word);
            return vec![Self { before: before.to_owned(), ..form }];
        }
        let mut rest = text.chars();
        let first = rest.next().map(spell).unwrap_or_default();
        first.into_iter().map(|anchor| Self::exact(anchor, rest.as_str(), whole_word)).collect()
    }

    /// Where in `text` the secret stands, if its anchor is at `at`. Uses up `steps`.
    pub fn match_at(&self, text: &[u8], at: usize, steps: &mut usize) -> Option<Range<usize>> {
        let (head, tail) = text.split_at_checked(at)?;
        let tail = tail.strip_prefix(self.anchor.as_slice())?;
        let tail = consume(tail, self.after.chars(), steps, |text, part| text.strip_prefix(part))?;
        let head =
            consume(head, self.before.chars().rev(), steps, |text, part| text.strip_suffix(part))?;
        let inside_word = ends_in_word(head) || tail.first().is_some_and(is_word_byte);
        (!self.whole_word || !inside_word).then(|| head.len()..text.len() - tail.len())
    }
}

/// What is left of `text` after `strip` has taken a spelling of each character off it.
fn consume<'t>(
    text: &'t [u8],
    characters: impl Iterator<Item = char>,
    steps: &mut usize,
    strip: impl Fn(&'t [u8], &[u8]) -> Option<&'t [u8]>,
) -> Option<&'t [u8]> {
    // `%` may be itself or the start of `%25`, so more than one reading can be alive.
    let (mut readings, mut next) = (vec![text], Vec::new());
    for character in characters {
        *steps = steps.saturating_sub(readings.len());
        let spellings = spellings(character);
        for rest in readings.drain(..) {
            next.extend(spellings.iter().filter_map(|part| strip(rest, part)));
        }
        next.sort_by_key(|rest| rest.len());
        next.dedup_by_key(|rest| rest.len());
        if next.is_empty() || *steps == 0 {
            return None;
        }
        std::mem::swap(&mut readings, &mut next);
    }
    readings.first().copied()
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// The letter or digit that ends an escape such as `\n` or `%20` is no part of a word.
fn ends_in_word(text: &[u8]) -> bool {
    let escape = matches!(text, [.., b'\\', _] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _]);
    !escape && text.last().is_some_and(is_word_byte)
}

fn spellings(character: char) -> Cow<'static, [Vec<u8>]> {
    static ASCII: LazyLock<Vec<Vec<Vec<u8>>>> =
        LazyLock::new(|| ('\0'..='\x7f').map(spell).collect());
    ASCII.get(character as usize).map_or_else(|| spell(character).into(), Cow::from)
}

fn spell(character: char) -> Vec<Vec<u8>> {
    let plain = character.to_string();
    if character.is_ascii_alphanumeric() {
        return vec![plain.into()];
    }
    let code = u32::from(character);
    let percent: String = plain.bytes().map(|byte| format!("%{byte:02x}")).collect();
    let json: String = plain.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
    // Twice encoded too: a URL inside a URL, JSON inside a JSON string.
    let twice = [percent.replace('%', "%25"), json.replace('\\', "\\\\")];
    let mut all = Vec::from(twice);
    all.extend([percent, json, format!("&#x{code:x};")]);
    let upper_hex = |c: char| if c.is_ascii_hexdigit() { c.to_ascii_uppercase() } else { c };
    all.extend(all.clone().iter().map(|text| text.chars().map(upper_hex).collect::<String>()));
    all.extend([plain, format!("&#{code};"), format!("&#{code:03};")]);
    let named: &[&str] = match character {
        ' ' => &["+"],
        '"' => &["\\\"", "\\\\\\\"", "&quot;"],
        '\\' => &["\\\\", "\\\\\\\\"],
        '/' => &["\\/", "\\\\/", "\\\\\\/"],
        '\'' => &["\\'", "&apos;"],
        '\t' => &["\\t"],
        '&' => &["&amp;"],
        '<' => &["&lt;"],
        '>' => &["&gt;"],
        _ => &[],
    };
    let latin1 = u8::try_from(character).ok().map(|byte| vec![byte]);
    let named = named.iter().map(|&text| text.into());
    let mut all: Vec<Vec<u8>> =
        all.into_iter().map(Into::into).chain(named).chain(latin1).collect();
    all.sort();
    all.dedup();
    all
}
