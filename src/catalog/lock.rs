//! The lock: the operations that someone has reviewed, and the names that they go by.
//!
//! Its file has one fact a line, so that a diff shows just what changed.
//!
//! ```text
//! version 1
//!
//! api shop
//!
//! operation shop_createTicket POST /tickets write internal
//!   required body
//!   optional "body.due date"
//!   object body.customer
//!   needs body.customer email
//! ```

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
    fmt, fs,
    path::Path,
    str::FromStr,
    sync::Arc,
};

use super::{Effect, names::is_word, required::Objects};
use crate::{OpenApiError, Result, spec};

const HEADER: &str =
    "# Written by `turbomcp-openapi check --update-lock`. Nothing that it lacks is exposed.";

/// Each exposed or internal operation's name, method, path, effect and inputs.
///
/// [`OpenApiHandler::lock`](crate::OpenApiHandler::lock) makes one, its `Display` is the text of its
/// file, and [`OpenApiProvider::with_lock`](crate::OpenApiProvider::with_lock) keeps an API to it.
///
/// ```
/// use turbomcp_openapi::{Lock, OpenApiProvider};
///
/// let api = |paths| OpenApiProvider::from_string(&format!("openapi: 3.1.0\npaths: {paths}"));
/// let text = api("{/pets: {get: {}}}")?.into_handler().lock().to_string();
///
/// let lock: Lock = text.parse()?;
/// let next = api("{/pets: {get: {}, delete: {}}}")?.with_lock(lock.clone()).into_handler();
/// assert_eq!(next.operations().count(), 1);
/// assert_eq!(next.changes_since(&lock)[0].to_string(), "`delete_pets` is new: DELETE /pets");
/// # Ok::<(), turbomcp_openapi::OpenApiError>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lock {
    /// By the API's prefix.
    pub(super) apis: Arc<BTreeMap<String, Entries>>,
    pub(super) gives_names_only: bool,
}

/// An operation's method and path.
pub(super) type Target = (String, String);
pub(super) type Entries = BTreeMap<Target, Entry>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Entry {
    pub name: String,
    pub effect: Effect,
    pub is_internal: bool,
    /// Whether each is required. A top-level field of the body is `body.NAME`.
    pub inputs: BTreeMap<String, bool>,
    /// Those within the body, and the body itself if it is a union. One that a file does not list
    /// is not compared.
    pub objects: Objects,
}

impl Lock {
    /// A lock that keeps names with their operations, and leaves nothing out.
    #[doc(hidden)]
    #[must_use]
    pub fn for_names_only(self) -> Self {
        Self { gives_names_only: true, ..self }
    }

    /// Reads a lock's file.
    ///
    /// # Errors
    ///
    /// [`IoError`](OpenApiError::IoError), or [`InvalidParameter`](OpenApiError::InvalidParameter)
    /// with the line that is wrong.
    pub fn from_file(path: &Path) -> Result<Self> {
        spec::decode(fs::read(path)?).map_err(std::io::Error::other)?.parse()
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}\nversion 1")?;
        for (prefix, entries) in self.apis.iter() {
            if !prefix.is_empty() {
                writeln!(f, "\napi {prefix}")?;
            }
            let mut entries: Vec<_> = entries.iter().collect();
            entries.sort_by_key(|&(_, entry)| &entry.name);
            for ((method, path), Entry { name, effect, is_internal, inputs, objects }) in entries {
                let (method, path) = (quoted(method), quoted(path));
                let internal = if *is_internal { " internal" } else { "" };
                writeln!(f, "\noperation {name} {method} {path} {effect}{internal}")?;
                for (input, is_required) in inputs {
                    let need = if *is_required { "required" } else { "optional" };
                    writeln!(f, "  {need} {}", quoted(input))?;
                }
                for (place, needs) in objects {
                    let place = quoted(place);
                    writeln!(f, "  object {place}")?;
                    needs
                        .iter()
                        .try_for_each(|it| writeln!(f, "  needs {place} {}", quoted(it)))?;
                }
            }
        }
        Ok(())
    }
}

/// The word as it is, or as a JSON string in ASCII, which no editor changes.
fn quoted(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_graphic() && c != '"' && c != '\\';
    if !word.is_empty() && !word.starts_with('#') && word.chars().all(is_plain) {
        return word.into();
    }
    let escape = |unit: u16| match char::from_u32(unit.into()) {
        Some(c) if is_plain(c) || c == ' ' => c.to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", word.encode_utf16().map(escape).collect::<String>()).into()
}

/// The first few words of a line, or `None` if a string has no end.
fn words(line: &str) -> Option<Vec<String>> {
    const MAX_WORDS: usize = 7;
    let (mut words, mut rest) = (Vec::new(), line.trim());
    while !rest.is_empty() && !rest.starts_with('#') && words.len() < MAX_WORDS {
        let (word, length) = if rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
            (strings.next()?.ok()?, strings.byte_offset())
        } else {
            let word = rest.split_whitespace().next()?;
            (word.to_owned(), word.len())
        };
        words.push(word);
        rest = rest.get(length..)?.trim_start();
    }
    Some(words)
}

impl FromStr for Lock {
    type Err = OpenApiError;

    fn from_str(text: &str) -> Result<Self> {
        let mut reader = Reader::default();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        for (at, line) in text.split(['\n', '\r']).enumerate() {
            let fault = |why| OpenApiError::invalid("lock", format!("line {}: {why}", at + 1));
            reader.read(line).map_err(fault)?;
        }
        if !reader.has_version {
            return Err(OpenApiError::invalid("lock", "it is empty, and has no line `version 1`"));
        }
        Ok(Self { apis: reader.apis.into(), gives_names_only: false })
    }
}

#[derive(Default)]
struct Reader {
    has_version: bool,
    apis: BTreeMap<String, Entries>,
    names: HashSet<String>,
    prefix: String,
    /// The operation that inputs belong to.
    target: Option<Target>,
}

impl Reader {
    fn read(&mut self, line: &str) -> Result<(), &'static str> {
        let words = words(line).ok_or("a quoted word is no JSON string")?;
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => {}
            ["<<<<<<<" | "=======" | ">>>>>>>", ..] => {
                return Err("this is the mark of a merge conflict; keep one side");
            }
            ["version", "1"] => self.has_version = true,
            ["version", ..] => return Err("this release reads only `version 1`"),
            _ if !self.has_version => return Err("a lock starts with `version 1`"),
            ["api", prefix] => {
                (self.prefix, self.target) = (prefix.to_owned(), None);
                self.apis.entry(self.prefix.clone()).or_default();
            }
            ["operation", name, method, path, effect, ref rest @ ..]
                if matches!(rest, [] | ["internal"]) =>
            {
                self.add(name, method, path, effect, !rest.is_empty())?;
            }
            [need @ ("required" | "optional"), input] => {
                self.entry()?.inputs.insert(input.to_owned(), need == "required");
            }
            ["object", place] => {
                self.entry()?.objects.entry(place.to_owned()).or_default();
            }
            ["needs", place, name] => {
                self.entry()?.objects.entry(place.to_owned()).or_default().insert(name.to_owned());
            }
            _ => {
                return Err("expected `operation NAME METHOD PATH EFFECT`, `required INPUT`, \
                            `optional INPUT`, `object PLACE`, `needs PLACE NAME` or `api PREFIX`");
            }
        }
        Ok(())
    }

    fn entry(&mut self) -> Result<&mut Entry, &'static str> {
        let entries = self.apis.get_mut(&self.prefix);
        let entry = entries.zip(self.target.as_ref()).and_then(|(all, it)| all.get_mut(it));
        entry.ok_or("an input must follow its operation")
    }

    fn add(
        &mut self,
        name: &str,
        method: &str,
        path: &str,
        effect: &str,
        is_internal: bool,
    ) -> Result<(), &'static str> {
        let effect = effect.parse().map_err(|_| "the effect is `read`, `write` or `delete`")?;
        let lead = if self.prefix.is_empty() { String::new() } else { format!("{}_", self.prefix) };
        if name.is_empty() || !name.chars().all(is_word) {
            return Err("a name has only letters, digits, `_` and `-`");
        // A short limit on names may have cut the prefix too.
        } else if !name.bytes().zip(lead.bytes()).take(7).all(|(own, lead)| own == lead) {
            return Err("a name must begin with the prefix of its API");
        } else if !self.names.insert(name.to_owned()) {
            return Err("an earlier operation has this name");
        }
        let (inputs, objects) = Default::default();
        let entry = Entry { name: name.to_owned(), effect, is_internal, inputs, objects };
        let target = self.target.insert((method.to_ascii_uppercase(), path.to_owned())).clone();
        match self.apis.entry(self.prefix.clone()).or_default().insert(target, entry) {
            Some(_) => Err("an earlier operation has this method and path"),
            None => Ok(()),
        }
    }
}
