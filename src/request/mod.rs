//! Builds an HTTP request from a call's arguments. Nothing here does I/O.

mod arguments;
mod body;
mod bound;
mod checks;
mod controls;
mod expansion;
mod faults;
mod file;
mod headers;
mod marks;
mod multipart;
mod negotiation;
mod nesting;
mod omitted;
mod payload;
mod pinned_url;
mod pins;
mod reading;
mod style;
mod supplied;
mod target;
mod unchecked;
mod undeclared;

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, header};
use serde_json::Value;
use url::Url;

pub(crate) use arguments::as_object;
use arguments::{bind, checked_size};
use checks::{Checks, Validation};
pub(crate) use controls::Controls;
use expansion::NameBudget;
pub(crate) use faults::Faults;
use file::Files;
pub(crate) use file::{ReadFile, may_name_file};
pub(crate) use pinned_url::changes_pin;
pub(crate) use pins::check_pins;
pub(crate) use supplied::{BodyRules, BodySource, Piece, Position, Supplied};
use target::UrlWriter;
pub(crate) use unchecked::{UNCHECKED, is_allowed as allows_unchecked};

use crate::{
    CallError,
    api::MediaKind,
    catalog::{Catalog, Draft, ExtractedOperation, Refusal},
};

/// An HTTP request, built but not sent.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Request {
    /// The method.
    pub method: Method,
    /// The whole URL.
    pub url: Url,
    /// The headers.
    pub headers: HeaderMap,
    /// The body, if there is one.
    pub body: Option<Bytes>,
}

/// What a request is built from, beside its arguments.
#[derive(Clone, Copy)]
pub(crate) struct Builder<'a> {
    pub catalog: &'a Catalog,
    pub operation: &'a ExtractedOperation,
    pub base: &'a Url,
    pub validates: bool,
    pub timeout: Duration,
    /// For the arguments and the files that they name, together.
    pub max_bytes: usize,
    pub read_file: Option<ReadFile<'a>>,
    pub body_source: &'a dyn BodySource,
    /// Puts each file's name and size in place of its content, for a request that is only shown.
    pub names_files: bool,
}

/// A request, and what its caller asked of the reply.
pub(crate) struct Built {
    pub request: Request,
    pub controls: Controls,
    /// What the caller should know about the way its arguments were read.
    pub notes: Vec<String>,
}

impl Builder<'_> {
    /// Builds the request, or names every fault of the arguments.
    pub fn build(&self, arguments: Value) -> Result<Built, CallError> {
        let Self { catalog, operation, base, timeout, max_bytes, read_file, .. } = *self;
        let names = NameBudget::new(checked_size(max_bytes, &arguments)?, max_bytes);
        let mut given = as_object(arguments)?;
        marks::reject_marks(operation, &given)?;
        let mut faults = Faults::new(unchecked::is_allowed(operation));
        let mut controls = Controls::default();
        // It comes first, since it changes how all other arguments are checked.
        controls.read(&[&UNCHECKED], operation, timeout, &mut given, &mut faults);
        let validation = match controls.is_on(&UNCHECKED) {
            true => Validation::Unchecked,
            false if self.validates => Validation::On,
            false => Validation::Off,
        };
        let files =
            Files { operation, read_file, names_only: self.names_files, capacity: max_bytes };
        let (budget, remarks, omitted, choice) = Default::default();
        let checks = Checks { operation, validation, files, budget, remarks, omitted, choice };
        let mut bound = bind(checks, self.body_source, &mut given, &mut faults);
        controls.read(operation.exposure().controls, operation, timeout, &mut given, &mut faults);
        undeclared::bind_undeclared(operation, given, &mut bound, &mut faults);
        let mut url =
            UrlWriter { catalog, operation, base, validation }.write(&bound, &names, &mut faults);
        pins::Pins(operation).check_query(
            &bound.values,
            url.query().unwrap_or_default(),
            &mut faults,
        );
        let mut headers = headers::write(operation, &bound, &names, &mut faults);
        let dialect = operation.exposure().dialect.as_deref();
        if let (Some(dialect), Some(body)) = (dialect, &mut bound.body)
            && body.media_type.kind == MediaKind::Json
            && let Err(Refusal { place, reason }) =
                dialect.encode_json(operation.schemas(), body.schema, &mut body.value)
        {
            faults.invalid(&place, reason);
        }
        let body =
            bound.body.and_then(|it| body::write(operation, files, &it, &names, &mut faults));
        names.finish()?;
        faults.finish()?;
        let body = body.or(bound.written).map(|(media_type, bytes)| {
            let unknown = HeaderValue::from_static("application/octet-stream");
            headers.insert(header::CONTENT_TYPE, media_type.try_into().unwrap_or(unknown));
            bytes
        });
        if let Some(dialect) = dialect {
            let (values, body) = (&bound.values, body.as_deref().unwrap_or_default());
            dialect
                .finish(operation, Draft { values, url: &mut url, headers: &mut headers, body })
                .map_err(|Refusal { place, reason }| CallError::invalid(&place, reason))?;
        }
        let request = Request { method: operation.http_method().clone(), url, headers, body };
        Ok(Built { request, controls, notes: bound.notes })
    }
}
