//! Keeps bulk data out of the model's context: `_save` writes a file, `_body_file` sends one.

mod body;
mod json;
mod media;
mod parts;
mod save;
mod text;

pub(crate) use body::{BODY_FILE, BodyFile, is_set};
pub(crate) use save::{SAVE, Save};
#[cfg(feature = "scripts")]
pub(crate) use text::{json_text, text};
