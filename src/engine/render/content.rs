//! Chooses the first block of a result: shaped text, binary content, or a file to save.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header::CONTENT_DISPOSITION};
use url::Url;

use super::Rendering;
use crate::{
    catalog::{Effect, controls::FIELDS},
    engine::Folder,
    reply::{
        Content, Reply,
        body::{Body, UNKNOWN_TYPE},
        head,
        shape::{Loss, Shape},
    },
    setting::Setting,
};

/// A block and its media type.
type Block = (Content, Option<String>);

const JSON: &str = "application/json";

/// A response whose status is under 400.
pub(super) struct Page<'a> {
    pub status: StatusCode,
    pub headers: &'a HeaderMap,
    /// Where it came from, after redirects.
    pub url: &'a Url,
    pub body: Body,
}

impl Rendering {
    /// The body as it is, or what stands for one that is empty.
    pub(super) fn whole(&self, Page { status, headers, body, .. }: Page) -> Block {
        if body.data.is_empty() {
            return if self.asks_for_headers() {
                (Content::Text(head::as_json(status, headers)), Some(JSON.to_owned()))
            } else {
                remark(format!("{} (no body)", head::status_line(status)))
            };
        }
        match body.text {
            Some(text) => (Content::Text(text), body.media_type),
            None => {
                let media_type = body.media_type.unwrap_or_else(|| UNKNOWN_TYPE.to_owned());
                (Content::binary(body.data, &media_type), Some(media_type))
            }
        }
    }

    /// The body as the call asks for it. `has_more` is whether a note points to a next page.
    pub(super) fn present(
        &self,
        page: Page,
        has_more: bool,
        notes: &mut Vec<String>,
    ) -> (Block, Option<Download>) {
        let body = &page.body;
        if body.is_lossy {
            notes.push(
                "Bytes that are not valid in the reply's charset are shown as \u{FFFD}.".into(),
            );
        }
        let is_offered_as_file = body.media_type.as_deref() == Some(UNKNOWN_TYPE)
            || page.headers.contains_key(CONTENT_DISPOSITION);
        let is_file = is_offered_as_file && !body.is_declared_text;
        let wants_shaping = !self.fields.is_empty() || self.wants_pages;
        let download = self.download(&page);
        let is_download = is_file && download.is_some() && !wants_shaping;
        match (body.data.is_empty(), &body.text) {
            (true, _) if !self.asks_for_headers() => (self.whole(page), None),
            (false, text) if text.is_none() || is_download => self.binary(page, download, notes),
            _ => self.text(page, download, has_more, notes),
        }
    }

    fn text(
        &self,
        page: Page,
        download: Option<Download>,
        has_more: bool,
        notes: &mut Vec<String>,
    ) -> (Block, Option<Download>) {
        let (text, media_type) = match self.whole(page) {
            (Content::Text(text), media_type) => (text, media_type),
            other => return (other, None),
        };
        let shape = Shape {
            fields: &self.fields,
            budget: self.budget(),
            offers_fields: self.target.operation().signature().is_control(FIELDS),
            is_repeatable: self.effect == Effect::Read,
        };
        let shaped = shape.apply(text, notes);
        let is_cut = shaped.loss == Loss::MiddleOfText;
        let end = notes.pop_if(|_| is_cut);
        if shaped.loss != Loss::Nothing && has_more {
            notes.push("The next page begins after what was cut, not after what is shown.".into());
        }
        if is_cut && download.is_none() {
            notes.push(folder_advice());
        }
        notes.extend(end);
        ((Content::Text(shaped.text), media_type), download.filter(|_| is_cut))
    }

    fn binary(
        &self,
        mut page: Page,
        download: Option<Download>,
        notes: &mut Vec<String>,
    ) -> (Block, Option<Download>) {
        if !self.fields.is_empty() {
            notes.push("`_fields` was not applied: the reply is not JSON.".to_owned());
        }
        let description = describe(&page.body);
        page.body.text = None;
        let (content, media_type) = self.whole(page);
        let exceeded = self.budget().filter(|budget| !content.fits(*budget));
        if exceeded.is_some() && download.is_none() {
            notes.push(folder_advice());
        }
        let is_saved = exceeded.is_some() || matches!(content, Content::Blob { .. });
        let block = match exceeded {
            Some(budget) => {
                remark(format!("Not shown: {description}, over the budget of {budget} bytes."))
            }
            None => (content, media_type),
        };
        (block, download.filter(|_| is_saved).map(|it| Download { replaces_block: true, ..it }))
    }

    fn download(&self, page: &Page) -> Option<Download> {
        Some(Download {
            folder: self.target.service.settings.folder.clone()?,
            is_private: self.has_private_downloads,
            name: head::file_name(page.headers, page.url),
            media_type: page.body.media_type.as_deref().unwrap_or(UNKNOWN_TYPE).to_owned(),
            data: page.body.data.clone(),
            replaces_block: false,
        })
    }
}

/// A body to be written to the folder.
pub(super) struct Download {
    folder: Arc<Folder>,
    is_private: bool,
    name: String,
    media_type: String,
    data: Bytes,
    /// Whether the saved file stands in place of the first block, or beside it.
    replaces_block: bool,
}

impl Download {
    /// Writes the file and says so. The call itself succeeded, so a full disk does not fail it.
    pub fn save(self, reply: &mut Reply, notes: &mut Vec<String>) {
        let Self { folder, name, media_type, data, .. } = &self;
        // Beside a text that was cut, the last note holds its end, which nothing may follow.
        let at = notes.len().saturating_sub(usize::from(!self.replaces_block));
        let path = match folder.save(name, media_type, data, self.is_private) {
            Ok(path) => path,
            Err(error) => {
                let folder = Setting::Files;
                let failure =
                    format!("The reply could not be saved in the {folder} folder: {error}");
                return notes.insert(at, failure);
            }
        };
        let saved = format!("Saved {} bytes of {media_type} to {}", data.len(), path.display());
        if self.replaces_block {
            let (block, media_type) = remark(saved);
            (reply.content, reply.media_type) = (vec![block], media_type);
        } else {
            notes.insert(at, saved);
        }
    }
}

fn folder_advice() -> String {
    format!("To get it whole as a file, start the server with {}.", Setting::Files.with("DIR"))
}

/// Our own words in place of a body.
fn remark(text: String) -> Block {
    (Content::Text(text), Some("text/plain".to_owned()))
}

/// Such as `120 bytes of application/zip`.
pub(super) fn describe(body: &Body) -> String {
    format!("{} bytes of {}", body.data.len(), body.media_type.as_deref().unwrap_or(UNKNOWN_TYPE))
}
