//! Turns an HTTP response into content for a model.
//!
//! JSON is handled as text from end to end, so numbers, escapes and key order stay as they were
//! sent, and a reply that needs no shaping is never built into a tree.

pub(crate) mod body;
pub(crate) mod brief;
pub(crate) mod download;
pub(crate) mod head;
pub(crate) mod header;
pub(crate) mod html;
mod image;
pub(crate) mod json;
pub(crate) mod loss;
pub(crate) mod note;
pub(crate) mod render;
mod response;
pub(crate) mod shape;
pub(crate) mod xml;

use bytes::Bytes;

pub(crate) use self::response::Unmasked;
pub(crate) use self::{head::HEADERS, header::link, json::paths::FIELDS};
pub use self::{
    note::{Note, Pages},
    response::ApiResponse,
};

/// The result of a call that succeeded.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// The reply's body, then a text block of notes if there are any: a next page, a total count,
    /// what was cut, and last the end of a text that was cut.
    pub content: Vec<Content>,
    /// The API's status. `None` when no request was needed, as for a search.
    pub status: Option<u16>,
    /// The media type of the first block, without parameters, if it is known.
    pub media_type: Option<String>,
    pub(crate) has_body: bool,
    pub(crate) is_unmet: bool,
}

impl Reply {
    /// The first block, if it is text.
    pub fn text(&self) -> Option<&str> {
        match self.content.first()? {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// False when the API sent nothing, and the first block only gives its status.
    #[doc(hidden)]
    pub fn has_body(&self) -> bool {
        self.has_body
    }

    /// Whether the time for `_until` ran out before its condition was met.
    pub fn is_unmet(&self) -> bool {
        self.is_unmet
    }

    /// A reply of one text block, as a [`Tool`](crate::Tool) gives it.
    pub fn from_text(text: String) -> Self {
        Self {
            content: vec![Content::Text(text)],
            status: None,
            media_type: None,
            has_body: true,
            is_unmet: false,
        }
    }

    /// Adds the notes, if there are any, as its last block.
    pub(crate) fn with_notes(mut self, notes: &[Note]) -> Self {
        self.is_unmet = notes.iter().any(|note| matches!(note, Note::ConditionNotMet(_)));
        let lines = notes.iter().map(Note::to_string).reduce(|text, line| text + "\n" + &line);
        self.content.extend(lines.map(Content::Text));
        self
    }
}

/// One block of a [`Reply`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Text, which may be JSON.
    Text(String),
    /// A PNG, JPEG, GIF or WebP image of at most 8,000 pixels a side: what models read.
    Image {
        /// The bytes as sent.
        data: Bytes,
        /// Such as `image/png`.
        media_type: String,
    },
    /// A sound.
    Audio {
        /// The bytes as sent.
        data: Bytes,
        /// Such as `audio/mpeg`.
        media_type: String,
    },
    /// Any other binary data.
    Blob {
        /// The bytes as sent.
        data: Bytes,
        /// Such as `application/zip`.
        media_type: String,
    },
}

impl Content {
    fn binary(data: Bytes, media_type: &str) -> Self {
        // Clients show a blob as an image too, if it has the type of one.
        if image::oversize(media_type, &data).is_some() {
            return Self::Blob { data, media_type: body::UNKNOWN_TYPE.to_owned() };
        }
        let media_type =
            if media_type == "image/jpg" { "image/jpeg" } else { media_type }.to_owned();
        match media_type.split_once('/') {
            Some(("image", "png" | "jpeg" | "gif" | "webp")) => Self::Image { data, media_type },
            Some(("audio", _)) => Self::Audio { data, media_type },
            _ => Self::Blob { data, media_type },
        }
    }

    /// Whether the block is small enough for a result with this budget.
    fn fits(&self, budget: usize) -> bool {
        // Clients decode images and sound, so their cost in tokens is far below their size.
        const MEDIA_ALLOWANCE: usize = 20;
        let as_base64 = |data: &Bytes| data.len().div_ceil(3) * 4;
        match self {
            Self::Text(text) => text.len() <= budget,
            Self::Blob { data, .. } => as_base64(data) <= budget,
            Self::Image { data, .. } | Self::Audio { data, .. } => {
                as_base64(data) <= budget.saturating_mul(MEDIA_ALLOWANCE)
            }
        }
    }
}

/// Outside text as a note may hold it: on one line, and cut with a mark past `bytes`.
pub(crate) fn excerpt(text: &str, bytes: usize) -> String {
    crate::base::mark::cut_text(text, bytes).replace(char::is_control, " ")
}
