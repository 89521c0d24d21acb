//! Writes a response for a model: its body shaped and cut, its notes as words, or its failure.

use bytes::Bytes;
use http::{
    HeaderMap, Method, StatusCode,
    header::{CONTENT_DISPOSITION, ETAG},
};
use url::Url;

use super::{
    ApiResponse, Content, Note, Reply,
    body::{self, Body, UNKNOWN_TYPE},
    brief::Brief,
    download::Download,
    head::{self, Wanted},
    image,
    json::preset,
    note::Stop,
    shape::{Shape, describe_refusal},
};
use crate::{
    CallError, Effect,
    base::{
        blocking::{self, Workers},
        caller_folder::CallerFolder,
        setting::Setting,
    },
    catalog::ExtractedOperation,
    net::Reservation,
};

/// The most that the notes give of headers, and under a budget no more than a quarter of it.
const HEADER_BYTES: usize = 12_000;

/// What a response becomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// A tool's result.
    Tool,
    /// The body with no budget and no download, and notes only on what it lacks.
    Resource,
}

/// What a call asks of its reply.
pub(crate) struct Rendering {
    pub form: Form,
    pub method: Method,
    pub url: Url,
    pub effect: Effect,
    pub fields: Vec<String>,
    /// A route's, for a call without `_fields`.
    pub default_fields: Option<Vec<String>>,
    pub wants_headers: bool,
    /// Whether the call asked for more than one page.
    pub joins_pages: bool,
    /// False when a real parameter has taken the name `_fields`.
    pub has_fields_argument: bool,
    pub budget: Option<usize>,
    /// Set if the reply may be given brief, as far as its operation and its size tell.
    pub brief: Option<Brief>,
    pub destination: Option<CallerFolder>,
}

/// A reply that is complete but for a file to be saved.
struct Draft {
    reply: Reply,
    notes: Vec<Note>,
    /// The note on what was cut, when it comes after all others.
    last_note: Option<Note>,
    download: Option<Download>,
    /// Whether the saved file takes the place of the body, or comes beside it.
    is_only_file: bool,
}

impl Rendering {
    /// Renders the response and saves its download. The `reservation` lasts as long as that work,
    /// even if the call is dropped meanwhile.
    pub async fn finish(
        self,
        operation: &ExtractedOperation,
        mut response: ApiResponse,
        reservation: Reservation,
        workers: &Workers,
    ) -> Result<Reply, CallError> {
        if response.is_dry_run() {
            let request = String::from_utf8_lossy(&response.body).into_owned();
            return Ok(Reply::from_text(request).with_notes(&response.notes));
        }
        let (status, bytes) = (response.status_code()?, response.body.len());
        self.add_head_notes(operation, status, &mut response);
        if status.as_u16() >= 400 {
            let download = self.download_of_failure(&response.headers, &response.body);
            let describe = move || (self.refusal(status, response), reservation);
            let (failure, reservation) = workers.run(bytes, describe).await;
            return Err(save_failure(failure, download, reservation).await);
        }
        let render = move || (self.draft(status, response), reservation);
        let (draft, reservation) = workers.run(bytes, render).await;
        let weight = if draft.download.is_some() { blocking::ALWAYS } else { 0 };
        Ok(blocking::run(weight, move || (draft.finish(), reservation)).await.0)
    }

    /// Adds the notes on the status, and on the headers that were asked for or that matter here.
    fn add_head_notes(
        &self,
        operation: &ExtractedOperation,
        status: StatusCode,
        ApiResponse { headers, body, notes, .. }: &mut ApiResponse,
    ) {
        let is_refused = status.as_u16() >= 400;
        if self.form == Form::Resource && !is_refused {
            return;
        }
        let is_in_body = self.asks_for_headers() && body.is_empty() && !is_refused;
        let mut wanted = Wanted { all: self.wants_headers && !is_in_body, names: Vec::new() };
        if !is_in_body && (body.is_empty() || headers.contains_key(ETAG)) {
            let declared = operation.declared_headers();
            let matters = |name: &&str| body.is_empty() || name.eq_ignore_ascii_case("etag");
            wanted.names.extend(declared.of(status).iter().map(String::as_str).filter(matters));
            wanted.names.extend(declared.path_takes_if_match.then_some("ETag"));
        }
        let max_bytes = self.budget.map_or(HEADER_BYTES, |budget| HEADER_BYTES.min(budget / 4));
        // They come after the notes on the request, and before those on the pages.
        let is_on_pages = |note: &Note| matches!(note, Note::TotalCount(_) | Note::Pages(_));
        let at = notes.iter().position(is_on_pages).unwrap_or(notes.len());
        notes.splice(at..at, head::notes(status, headers, &wanted, max_bytes));
    }

    fn refusal(&self, status: StatusCode, mut response: ApiResponse) -> CallError {
        let (body, label) = (response.decode(), format!("{} {}", self.method, self.url.path()));
        let (remarks, notes): (Vec<_>, _) =
            response.notes.into_iter().partition(|note| matches!(note, Note::Argument(_)));
        let message = describe_refusal(&label, status, body, notes, self.budget);
        let mut failure = CallError::of_status(response.status, message);
        // A misspelt body field, say, may be why the API refused.
        failure.message.extend(remarks.iter().map(|remark| format!("\n{remark}")));
        failure
    }

    fn draft(&self, status: StatusCode, mut response: ApiResponse) -> Draft {
        let mut body = response.decode().with_letters();
        let ApiResponse { headers, url, mut notes, .. } = response;
        // A search by POST tells of its pages by itself, unless `_fields` left that member out.
        let is_redundant = |note: &Note| matches!(note, Note::Pages(it) if it.stop == Stop::Write);
        match self.form {
            Form::Resource => notes = notes.into_iter().filter_map(loss_of_resource).collect(),
            Form::Tool if self.fields.is_empty() => notes.retain(|it| !is_redundant(it)),
            Form::Tool => {}
        }
        let lossy = "Bytes that are not valid in the reply's charset are shown as \u{FFFD}.";
        notes.extend(body.is_lossy.then(|| Note::Other(lossy.into())));
        if self.form == Form::Tool && self.is_download(&headers, &body) {
            body.text = None;
        }
        let reply = self.unshaped(status, &headers, &mut body);
        let mut draft =
            Draft { reply, notes, last_note: None, download: None, is_only_file: false };
        let download = || self.download(&headers, url.as_ref().unwrap_or(&self.url), &body.data);
        match (self.form, status.as_u16()) {
            // The body is a part, or stands for a result that is elsewhere or still to come.
            (Form::Resource, 202 | 206 | 300..=303) => {
                draft.notes.extend(head::notes(status, &headers, &Wanted::default(), HEADER_BYTES));
            }
            (Form::Resource, _) => {}
            _ if !draft.reply.has_body => {}
            _ if draft.reply.text().is_some() => self.shape_text(&mut draft, &body, download),
            _ => self.shape_binary(&mut draft, &body, download()),
        }
        draft
    }

    /// Whether a body is saved as a file even if it happens to be text.
    fn is_download(&self, headers: &HeaderMap, body: &Body) -> bool {
        let wants_shaping = !self.fields.is_empty() || self.joins_pages;
        let is_file = body.media_type.as_deref() == Some(UNKNOWN_TYPE)
            || headers.contains_key(CONTENT_DISPOSITION);
        is_file && !body.is_declared_text && self.has_files_folder() && !wants_shaping
    }

    /// The body as it is, or what stands for one that is empty.
    fn unshaped(&self, status: StatusCode, headers: &HeaderMap, body: &mut Body) -> Reply {
        let has_body = !body.data.is_empty() || self.asks_for_headers();
        let (content, media_type) = match body.text.take() {
            _ if !has_body => (
                Content::Text(format!("{} (no body)", head::status_line(status))),
                Some("text/plain"),
            ),
            _ if body.data.is_empty() => {
                (Content::Text(head::as_json(status, headers)), Some("application/json"))
            }
            Some(text) => (Content::Text(text), body.media_type.as_deref()),
            None => {
                let media_type = body.media_type.as_deref().unwrap_or(UNKNOWN_TYPE);
                (Content::binary(body.data.clone(), media_type), Some(media_type))
            }
        };
        let (status, media_type) = (Some(status.as_u16()), media_type.map(str::to_owned));
        Reply { content: vec![content], status, media_type, has_body, is_unmet: false }
    }

    fn shape_text(
        &self,
        draft: &mut Draft,
        body: &Body,
        download: impl FnOnce() -> Option<Download>,
    ) {
        let Some(Content::Text(text)) = draft.reply.content.first_mut() else { return };
        let notes = &mut draft.notes;
        let is_read = self.effect == Effect::Read;
        let brief = self.made_brief(text);
        let is_brief = brief.is_some();
        if let Some((brief, note)) = brief {
            *text = brief;
            notes.push(note);
        }
        let shape = Shape {
            fields: &self.fields,
            budget: self.budget,
            // To ask for less, a write would have to be repeated.
            offers_fields: is_read && self.has_fields_argument,
            is_repeatable: is_read,
            is_brief,
        };
        let loss;
        (*text, loss) = shape.apply(std::mem::take(text), notes);
        // A read can be repeated for the rest of what was cut, and a write cannot.
        let is_saved =
            loss.as_ref().is_some_and(|it| !is_read || it.is_text && self.has_files_folder());
        draft.download = (is_saved || body.is_lossy).then(download).flatten();
        let Some(loss) = loss else { return };
        let pages = notes.iter().position(|note| matches!(note, Note::Pages(_)));
        let mut pages = pages.map(|at| notes.remove(at));
        if let Some(Note::Pages(pages)) = &mut pages {
            pages.allow_for_cut(|list| loss.shown_items(list));
        }
        if loss.is_text || draft.download.is_some() {
            draft.last_note = Some(loss.note);
        } else {
            notes.push(loss.note);
        }
        // The way to the rest of this page comes before the way to the next.
        notes.extend(pages);
        if draft.download.is_none() && !is_read {
            notes.push(Note::Other(format!(
                "The write was carried out, so do not repeat it: read its result for the rest. To \
                 keep such a reply whole, start the server with {}.",
                Setting::Files.with("DIR")
            )));
        } else if draft.download.is_none() && loss.is_text {
            notes.push(folder_advice());
        } else if draft.download.is_none() && self.has_files_folder() {
            notes.push(Note::Other("`_save: \"NAME\"` saves the reply as a file, uncut.".into()));
        }
    }

    /// The reply with less in each record, by a route's `fields` or else by the built-in rules.
    fn made_brief(&self, text: &str) -> Option<(String, Note)> {
        // What is left out must be within reach, by the same call with `_fields`.
        if !self.has_fields_argument || !self.fields.is_empty() {
            return None;
        }
        let is_read = self.effect == Effect::Read;
        let Some(fields) = &self.default_fields else {
            return self.brief.as_ref().filter(|_| is_read && self.budget.is_some())?.apply(text);
        };
        let rest = match is_read {
            true => "`_fields` gets others, or [\"*\"] all.",
            false => "For others, read the record; do not repeat the write.",
        };
        Some((
            preset::apply(text, fields)?,
            Note::Other(format!("Only some fields are shown. {rest}")),
        ))
    }

    fn shape_binary(&self, draft: &mut Draft, body: &Body, download: Option<Download>) {
        draft.notes.extend((!self.fields.is_empty()).then_some(Note::FieldsNotApplied));
        let content = draft.reply.content.first();
        let exceeded = self.budget.filter(|budget| content.is_some_and(|it| !it.fits(*budget)));
        let is_blob = matches!(content, Some(Content::Blob { .. }));
        // Without a budget the caller wants the bytes, whatever a model could do with them.
        let oversize = self.budget.and(body.media_type.as_ref());
        let oversize = oversize.and_then(|media_type| image::oversize(media_type, &body.data));
        let is_too_large = exceeded.is_some() || oversize.is_some();
        draft.notes.extend(oversize.map(Note::Other));
        draft.download = download.filter(|_| is_too_large || is_blob && self.has_files_folder());
        draft.is_only_file = true;
        // A write's file is the only copy, so unless it is saved, it is given whatever its size.
        if is_too_large && self.effect == Effect::Read {
            draft.notes.extend(draft.download.is_none().then(folder_advice));
            let over = exceeded.map(|budget| format!(", over the budget of {budget} bytes"));
            let (body, over) = (body.describe(), over.unwrap_or_default());
            draft.replace_body(format!("Not shown: {body}{over}."));
        }
    }

    /// The file that a body would become, if this call has anywhere to save one.
    fn download(&self, headers: &HeaderMap, url: &Url, data: &Bytes) -> Option<Download> {
        Some(Download {
            destination: self.destination.clone()?,
            name: head::file_name(headers, url),
            media_type: body::media_type(headers).unwrap_or_else(|| UNKNOWN_TYPE.to_owned()),
            data: data.clone(),
        })
    }

    /// The file for a failed write's body that is over the budget. It may tell which part was done.
    pub fn download_of_failure(&self, headers: &HeaderMap, data: &Bytes) -> Option<Download> {
        let is_cut = self.budget.is_some_and(|budget| data.len() > budget);
        (is_cut && self.effect != Effect::Read).then(|| self.download(headers, &self.url, data))?
    }

    fn has_files_folder(&self) -> bool {
        self.destination.as_ref().is_some_and(|it| it.configured.is_some())
    }

    fn asks_for_headers(&self) -> bool {
        matches!(self.method, Method::HEAD | Method::OPTIONS)
    }
}

impl Draft {
    fn replace_body(&mut self, words: String) {
        self.reply.content = vec![Content::Text(words)];
        self.reply.media_type = Some("text/plain".to_owned());
    }

    /// The call itself succeeded, so a full disk does not fail it.
    fn finish(mut self) -> Reply {
        match self.download.as_ref().map(Download::save) {
            Some(Ok(words)) if self.is_only_file => self.replace_body(words),
            Some(Ok(words) | Err(words)) => self.notes.push(Note::Other(words)),
            None => {}
        }
        self.notes.extend(self.last_note);
        self.reply.with_notes(&self.notes)
    }
}

/// Saves the download, and adds its path to the failure. `guard` is held until it is written.
pub(crate) async fn save_failure(
    mut failure: CallError,
    download: Option<Download>,
    guard: impl Send + 'static,
) -> CallError {
    let Some(download) = download else { return failure };
    let (Ok(words) | Err(words), _) =
        blocking::run(blocking::ALWAYS, move || (download.save(), guard)).await;
    failure.message.extend(["\n", &words]);
    failure
}

/// A resource gets only the notes that say that its body is incomplete or changed.
fn loss_of_resource(note: Note) -> Option<Note> {
    match note {
        Note::Pages(pages) if pages.has_more() => {
            Some(Note::Other(format!("This resource is a part of a list. {pages}")))
        }
        Note::SecretHidden { is_binary: true } => Some(note),
        _ => None,
    }
}

fn folder_advice() -> Note {
    let setting = Setting::Files.with("DIR");
    Note::Other(format!("To get it whole as a file, start the server with {setting}."))
}
