//! A page in, the first block of a result out: shaped text, binary content, or a saved file.

use bytes::Bytes;
use http::{Method, header::CONTENT_DISPOSITION};

use super::{Exchange, Page};
use crate::{
    engine::folder::Folder,
    reply::{
        Content,
        body::{Body, UNKNOWN_TYPE},
        head,
        shape::{Loss, Shape},
    },
};

/// A block and its media type.
type Block = (Content, Option<String>);

const JSON: &str = "application/json";
const FILES_ADVICE: &str = "To get it whole as a file, start the server with --files DIR.";

impl Exchange<'_> {
    /// The body as it is, or what stands for one that is empty.
    pub(super) fn whole(&self, page: Page) -> Block {
        let Page { status, headers, body, .. } = page;
        if body.data.is_empty() {
            return if self.asks_for_headers() {
                (Content::Text(head::as_json(status, &headers)), Some(JSON.to_owned()))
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
    pub(super) async fn present(
        &self,
        page: Page,
        has_more: bool,
        notes: &mut Vec<String>,
    ) -> Block {
        let body = &page.body;
        if body.is_lossy {
            notes.push(
                "Bytes that are not valid in the reply's charset are shown as \u{FFFD}.".into(),
            );
        }
        let is_offered_as_file = body.media_type.as_deref() == Some(UNKNOWN_TYPE)
            || page.headers.contains_key(CONTENT_DISPOSITION);
        let is_file = is_offered_as_file && !body.is_declared_text;
        let wants_shaping = !self.fields.is_empty() || self.pages > 1;
        let is_download = is_file && self.files.is_some() && !wants_shaping;
        match (body.data.is_empty(), &body.text) {
            (true, _) if !self.asks_for_headers() => self.whole(page),
            (false, text) if text.is_none() || is_download => self.binary(page, notes).await,
            _ => self.text(page, has_more, notes).await,
        }
    }

    pub(super) fn asks_for_headers(&self) -> bool {
        matches!(self.request.method, Method::HEAD | Method::OPTIONS)
    }

    async fn text(&self, page: Page, has_more: bool, notes: &mut Vec<String>) -> Block {
        let download = self.files.map(|folder| Download::of(folder, &page));
        let (text, media_type) = match self.whole(page) {
            (Content::Text(text), media_type) => (text, media_type),
            other => return other,
        };
        // Pages that were joined exist only as this text. Anything else is saved as it was sent.
        let joined = (download.is_some() && self.pages > 1).then(|| Bytes::from(text.clone()));
        let shape = Shape {
            fields: self.fields,
            budget: self.budget,
            offers_fields: self.argument_names.fields,
            is_repeatable: self.is_read(),
        };
        let shaped = shape.apply(text, notes);
        if shaped.loss != Loss::Nothing && has_more {
            notes.push("The next page begins after what was cut, not after what is shown.".into());
        }
        if shaped.loss == Loss::EndOfText {
            notes.push(match download {
                Some(download) => {
                    let data = joined.unwrap_or_else(|| download.data.clone());
                    Download { data, ..download }.save().await.unwrap_or_else(|failure| failure)
                }
                None => FILES_ADVICE.to_owned(),
            });
        }
        (Content::Text(shaped.text), media_type)
    }

    async fn binary(&self, mut page: Page, notes: &mut Vec<String>) -> Block {
        if !self.fields.is_empty() {
            notes.push("`_fields` was not applied: the reply is not JSON.".to_owned());
        }
        let download = self.files.map(|folder| Download::of(folder, &page));
        let description = describe(&page.body);
        page.body.text = None;
        let (content, media_type) = self.whole(page);
        let exceeded = self.budget.filter(|budget| !content.fits(*budget));
        match download {
            Some(download) if exceeded.is_some() || matches!(content, Content::Blob { .. }) => {
                // The call itself succeeded, so a full disk does not fail it.
                match download.save().await {
                    Ok(saved) => return remark(saved),
                    Err(failure) => notes.push(failure),
                }
            }
            None if exceeded.is_some() => notes.push(FILES_ADVICE.to_owned()),
            _ => {}
        }
        match exceeded {
            Some(budget) => {
                remark(format!("Not shown: {description}, over the budget of {budget} bytes."))
            }
            None => (content, media_type),
        }
    }
}

/// A body that may be written to the folder.
struct Download<'a> {
    folder: &'a Folder,
    name: String,
    media_type: String,
    data: Bytes,
}

impl<'a> Download<'a> {
    fn of(folder: &'a Folder, page: &Page) -> Self {
        Self {
            folder,
            name: head::file_name(&page.headers, &page.url),
            media_type: page.body.media_type.as_deref().unwrap_or(UNKNOWN_TYPE).to_owned(),
            data: page.body.data.clone(),
        }
    }

    /// Either way, a sentence for the model.
    async fn save(self) -> Result<String, String> {
        let Self { folder, name, media_type, data } = self;
        let size = data.len();
        match folder.save(&name, &media_type, data).await {
            Ok(path) => Ok(format!("Saved {size} bytes of {media_type} to {}", path.display())),
            Err(error) => {
                Err(format!("The reply could not be saved in the --files folder: {error}"))
            }
        }
    }
}

/// Our own words in place of a body.
fn remark(text: String) -> Block {
    (Content::Text(text), Some("text/plain".to_owned()))
}

/// Such as `120 bytes of application/zip`.
pub(super) fn describe(body: &Body) -> String {
    format!("{} bytes of {}", body.data.len(), body.media_type.as_deref().unwrap_or(UNKNOWN_TYPE))
}
