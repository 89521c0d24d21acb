//! Text from outside in, the same text without the user's secrets out.

mod forms;
mod json;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeSet, VecDeque},
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use self::forms::{Form, forms_of, widen};

/// Stands where a secret stood. It needs no escaping in JSON, YAML, HTML, a URL or a header.
pub(crate) const MASK: &str = "REDACTED";

/// A shorter secret cannot be told from ordinary text, and hiding it would wreck every reply.
const SHORTEST: usize = 4;

/// How many fetched tokens are still looked for after newer ones have come.
const REMEMBERED_TOKENS: usize = 8;

/// A secret that repeats itself, in a text that does too, would take quadratic time, and a caller
/// can choose both. Past this much work, the rest of the text counts as secret.
const STEPS_PER_BYTE: usize = 4;
const SPARE_STEPS: usize = 1 << 16;

/// Finds a set of secrets, in all their forms, in one pass.
pub(super) struct Secrets {
    forms: Vec<Form>,
    /// `None` when there is nothing to find.
    anchors: Option<AhoCorasick>,
}

impl Secrets {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        Self::of_forms(forms_from(secrets, SHORTEST), None)
    }

    /// Only what cannot be an ordinary word. For an API's document, where masking the password
    /// `admin` would change the path `/admin`.
    pub fn unmistakable<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        Self::of_forms(forms_from(secrets, 16), None)
    }

    /// These secrets and more, for one call, and so with the automaton that is quickest to build.
    pub fn and<'a>(&self, secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let mut forms = forms_from(secrets, SHORTEST);
        forms.extend_from_slice(&self.forms);
        Self::of_forms(forms, Some(AhoCorasickKind::NoncontiguousNFA))
    }

    fn of_forms(forms: Vec<Form>, kind: Option<AhoCorasickKind>) -> Self {
        let anchors = (!forms.is_empty()).then(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostFirst)
                .kind(kind)
                .build(forms.iter().map(|form| &form.anchor))
                .expect("the automaton's limit is gigabytes of secrets")
        });
        Self { forms, anchors }
    }

    pub fn occur_in(&self, text: &str) -> bool {
        !self.find(text.as_bytes()).0.is_empty()
    }

    /// A copy of `text` with its secrets masked, or `None` if it has none.
    pub fn hide(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (places, wide) = self.find(text);
        if places.is_empty() {
            None
        } else if wide {
            Some(replace(text, &places, &widen(MASK.as_bytes())))
        } else if json::looks_like_json(text) {
            Some(json::mask(text, &places)).filter(|masked| masked != text)
        } else {
            Some(replace(text, &places, MASK.as_bytes()))
        }
    }

    pub fn hide_text(&self, text: String) -> String {
        self.hide(text.as_bytes()).map_or(text, |hidden| String::from_utf8_lossy(&hidden).into())
    }

    pub fn hide_headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut() {
            if let Some(hidden) = self.hide(value.as_bytes()) {
                *value = HeaderValue::try_from(hidden).unwrap_or(HeaderValue::from_static(MASK));
            }
        }
    }

    pub fn hide_url(&self, url: &mut Url) {
        if self.occur_in(url.as_str()) {
            url.set_path(&self.hide_text(url.path().to_owned()));
            url.set_query(url.query().map(|query| self.hide_text(query.to_owned())).as_deref());
        }
    }

    /// The places of secrets, sorted and apart, and whether the text is UTF-16.
    fn find(&self, text: &[u8]) -> (Vec<Range<usize>>, bool) {
        let (mut places, mut wide, mut from) = (Vec::<Range<usize>>::new(), false, 0);
        let Some(anchors) = &self.anchors else { return (places, wide) };
        let mut steps = STEPS_PER_BYTE * text.len() + SPARE_STEPS;
        while let Some(hit) = anchors.find(Input::new(text).range(from..)) {
            // Anchors may overlap or repeat, so each form gets its chance at each hit.
            for form in &self.forms {
                if let Some(place) = form.match_at(text, hit.start(), &mut steps) {
                    merge(&mut places, place);
                    wide |= form.wide;
                }
            }
            if steps == 0 {
                merge(&mut places, hit.start()..text.len());
                break;
            }
            from = hit.start() + 1;
        }
        (places, wide)
    }
}

fn merge(places: &mut Vec<Range<usize>>, mut place: Range<usize>) {
    while let Some(earlier) = places.pop_if(|earlier| earlier.end >= place.start) {
        place = place.start.min(earlier.start)..place.end.max(earlier.end);
    }
    places.push(place);
}

fn replace(text: &[u8], places: &[Range<usize>], mask: &[u8]) -> Vec<u8> {
    let starts = [0].into_iter().chain(places.iter().map(|place| place.end));
    let ends = places.iter().map(|place| place.start).chain([text.len()]);
    let between: Vec<_> =
        starts.zip(ends).filter_map(|(start, end)| text.get(start..end)).collect();
    between.join(mask)
}

fn forms_from<'a>(secrets: impl IntoIterator<Item = &'a str>, shortest: usize) -> Vec<Form> {
    let parts: BTreeSet<_> = secrets.into_iter().flat_map(parts_of).collect();
    parts.iter().filter(|part| part.len() >= shortest).flat_map(|part| forms_of(part)).collect()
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
    parts
}

fn is_scheme_word(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
}

/// The secrets of one API: those in its settings, and the tokens fetched lately.
pub(super) struct KnownSecrets {
    configured: Vec<SecretString>,
    state: Mutex<(VecDeque<SecretString>, Option<Arc<Secrets>>)>,
}

impl KnownSecrets {
    pub fn new<'a>(configured: impl IntoIterator<Item = &'a str>) -> Self {
        let configured = configured.into_iter().map(Into::into).collect();
        Self { configured, state: Mutex::default() }
    }

    /// A finder for all known secrets and for `tokens`, which are known from now on.
    pub fn including<'a>(&self, tokens: impl IntoIterator<Item = &'a str>) -> Arc<Secrets> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let (recent, finder) = &mut *state;
        for token in tokens {
            if !recent.iter().any(|known| known.expose_secret() == token) {
                recent.push_front(token.into());
                *finder = None;
            }
        }
        let all = self.configured.iter().chain(recent.iter()).map(ExposeSecret::expose_secret);
        let finder = finder.get_or_insert_with(|| Arc::new(Secrets::new(all))).clone();
        recent.truncate(REMEMBERED_TOKENS);
        finder
    }
}
