//! Builds a call's request under its API's settings, with memory for the files that it uploads.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::{CallContext, Target};
use crate::{
    CallError, OpenApiError,
    base::{folder::Folder, setting::Setting},
    edit::EditOr,
    files::{BODY_FILE, BodyFile},
    net::Reservation,
    request::{Builder, Built, ReadFile, may_name_file},
};

/// With `names_files`, each file's name and size stand in for its content.
pub(super) fn build(
    target: &Target,
    arguments: Value,
    context: &CallContext,
    names_files: bool,
) -> Result<Built, CallError> {
    let settings = &target.service.settings;
    let folder = context.destination(settings.folder.clone());
    let read_file = folder
        .as_ref()
        .filter(|it| it.exists())
        .map(|folder| move |path: &str, max| folder.read(path, max));
    let builder = Builder {
        catalog: &target.service.catalog,
        operation: target.operation(),
        base: target.base()?,
        validates: settings.validates,
        timeout: settings.timeout,
        max_bytes: settings.max_argument_bytes,
        names_files,
        body_source: &EditOr(BodyFile(folder.as_ref())),
        read_file: read_file.as_ref().map(|read| read as ReadFile),
    };
    builder.build(arguments).inspect(|_| target.is_used().store(true, Relaxed))
}

/// Whether a few bytes of arguments can name a large file.
pub(super) fn may_upload(target: &Target, arguments: &Value) -> bool {
    let has_folder =
        || target.service.settings.folder.is_some() || Folder::existing_temporary().is_some();
    let names_body = || arguments.get(BODY_FILE.usage.name).is_some_and(Value::is_string);
    target.operation().detail().body.is_some()
        && has_folder()
        && (names_body() || may_name_file(arguments))
}

/// Reserves memory for the largest upload, since its size is known only once it is read.
pub(super) async fn reserve_memory(
    target: &Target,
    reservation: &Reservation,
) -> Result<Duration, CallError> {
    let (settings, start) = (&target.service.settings, Instant::now());
    if timeout(settings.timeout, reservation.grow(settings.max_argument_bytes)).await.is_ok() {
        return Ok(start.elapsed());
    }
    let error = OpenApiError::Timeout(settings.timeout.as_secs_f64().ceil() as u64);
    let message = format!(
        "{error} (the limit is {}) while other uploads and replies used all the memory. The \
         request was not carried out.",
        Setting::Timeout
    );
    Err(CallError::new(error, message))
}
