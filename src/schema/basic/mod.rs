//! The basic profile: one `type`, `description`, `properties`, `required`, `items`, and `enum` of
//! strings. It is made from the portable profile, and says the rest in words.

mod flatten;
mod words;

use serde_json::{Value, json};

use self::flatten::Flat;
use super::written::{MAX_DESCRIPTION, Object, add_words};

/// A tool's portable input schema in the basic profile. The root stays an object.
pub(crate) fn basic(root: &Object) -> Object {
    let mut out = Object::from_iter([("type".to_owned(), "object".into())]);
    write_fields(&Flat::of([root]), &mut out, &mut Vec::new());
    out
}

/// One schema for the values that any of `schemas` admits.
fn write<'a>(schemas: impl IntoIterator<Item = &'a Object>) -> Value {
    let flat = Flat::of(schemas);
    let (mut out, mut remarks) = (Object::new(), Vec::new());
    let kind = flat.kind().filter(|kind| *kind != "object" || flat.has_fields());
    out.insert("type".to_owned(), kind.unwrap_or("string").into());
    match kind {
        None => remarks.push(words::json_text(&flat)),
        Some("object") => write_fields(&flat, &mut out, &mut remarks),
        Some("array") => drop(out.insert("items".to_owned(), write(flat.items()))),
        Some(_) => {}
    }
    // Some model APIs refuse an empty string among the choices.
    let is_word = |choice: &&Value| choice.as_str().is_some_and(|text| !text.is_empty());
    match flat.choices().filter(|_| kind.is_some()) {
        Some(choices) if choices.iter().all(is_word) => {
            out.insert("enum".to_owned(), json!(choices));
        }
        Some(choices) => remarks.push(words::one_of(&choices)),
        None => {}
    }
    remarks.extend(words::keywords(&flat));
    out.extend(words::description(&flat).map(|text| ("description".to_owned(), text.into())));
    if out.contains_key("description") || !remarks.is_empty() {
        add_words(&mut out, &remarks.join(" "), MAX_DESCRIPTION);
    }
    out.into()
}

fn write_fields(flat: &Flat, out: &mut Object, remarks: &mut Vec<String>) {
    let fields = flat.fields();
    let (required, unlisted): (Vec<_>, Vec<_>) =
        flat.required().into_iter().partition(|name| fields.contains_key(name));
    let properties = fields.into_iter().map(|(name, all)| (name.to_owned(), write(all)));
    out.insert("properties".to_owned(), properties.collect::<Object>().into());
    if !required.is_empty() {
        out.insert("required".to_owned(), required.into());
    }
    if !unlisted.is_empty() {
        remarks.push(format!("It also needs {}.", unlisted.join(", ")));
    }
    remarks.extend(words::forms(flat));
}
