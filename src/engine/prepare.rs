//! Checks a call's arguments and builds its request.

use std::{
    fmt,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use bytes::Bytes;
use serde_json::Value;

use super::{
    CallContext, Target,
    build::{build, may_upload, reserve_memory},
    method_override::overriding_methods,
};
use crate::{
    CallError,
    base::blocking,
    catalog::{Among, Control, Effect, ExtractedOperation, McpType, Usage},
    edit::{EDIT, Plan},
    files::SAVE,
    net::Reservation,
    paging::PAGES,
    reply::{
        FIELDS, HEADERS,
        render::{Form, Rendering},
    },
    request::{Built, Controls, Request},
    schema::Schemas,
    until::UNTIL,
};

pub(crate) const DRY_RUN: Control<bool> = Control {
    usage: Usage {
        is_refused_in_body: true,
        ..Usage::listed("_dry_run", Schemas::BOOLEAN, "Show, don't send", |it| !it.is_read_only())
    },
    parse: |given| given.flag(),
};

/// A call whose arguments have passed. Its request has no credentials yet.
#[derive(Clone)]
pub struct PreparedCall {
    pub(super) target: Target,
    /// The other operations that the API may take its request for.
    pub(super) reached: Vec<Target>,
    /// Whether an interceptor or a question may treat two exposed operations differently.
    pub(super) has_policy: bool,
    pub(super) request: Request,
    pub(super) context: CallContext,
    pub(super) controls: Controls,
    pub(super) form: Form,
    /// The part of the timeout that went into waiting for memory for an upload.
    pub(super) waited: Duration,
    /// Only if it may have to be shown.
    pub(super) as_built: Option<Arc<AsBuilt>>,
    /// What the body was made from, if the call is an edit.
    pub(super) edit: Option<Arc<Plan>>,
}

/// A call's request before any interceptor has seen it.
pub(super) struct AsBuilt {
    pub request: Request,
    /// The same, with each file's name and size in place of its content, if it has a body.
    pub with_files_named: Option<Request>,
}

/// [`PreparedCall::new`], off the runtime's threads if it may take long.
pub(super) async fn prepare(
    target: Target,
    arguments: Value,
    context: &CallContext,
    is_intercepted: bool,
    reservation: &Reservation,
) -> Result<(PreparedCall, Vec<String>), CallError> {
    let (service, may_upload) = (target.service.clone(), may_upload(&target, &arguments));
    let waited =
        if may_upload { reserve_memory(&target, reservation).await? } else { Duration::ZERO };
    let is_quick = target.is_used().load(Relaxed) && !may_upload;
    let weight = blocking::weight(&arguments).max(if is_quick { 0 } else { blocking::ALWAYS });
    let context = context.clone();
    let check = move || PreparedCall::new(target, arguments, context, is_intercepted);
    let (mut call, remarks) = service.limits.workers.run(weight, check).await?;
    call.waited = waited;
    if may_upload {
        reservation.settle(service.settings.max_argument_bytes, call.body_bytes());
    }
    Ok((call, remarks))
}

impl PreparedCall {
    /// Builds the call and makes every check of its arguments, for real calls and dry runs alike.
    /// It also gives remarks on how the arguments were read.
    pub(super) fn new(
        target: Target,
        arguments: Value,
        context: CallContext,
        is_intercepted: bool,
    ) -> Result<(Self, Vec<String>), CallError> {
        let may_ask = target.service.settings.asking.from.is_some();
        // Arguments may also come as JSON in a string.
        let may_be_dry = arguments.is_string() || arguments.get(DRY_RUN.usage.name).is_some();
        let may_be_shown = may_be_dry || may_ask && !target.operation().is_read_only();
        let copy = may_be_shown.then(|| arguments.clone());
        let Built { request, controls, notes } = build(&target, arguments, &context, false)?;
        let mut call = Self {
            target,
            reached: Vec::new(),
            has_policy: is_intercepted || may_ask,
            request,
            context,
            controls,
            form: Form::Tool,
            waited: Duration::ZERO,
            as_built: None,
            edit: None,
        };
        call.reached = call.find_reached()?;
        if let Some(arguments) = copy {
            let is_shown = call.request.body.is_some()
                && (call.controls.is_on(&DRY_RUN) || call.needs_approval());
            let named = is_shown
                .then(|| build(&call.target, arguments, &call.context, true))
                .transpose()?;
            let (request, with_files_named) = (call.request.clone(), named.map(|it| it.request));
            call.as_built = Some(Arc::new(AsBuilt { request, with_files_named }));
        }
        Ok((call, notes))
    }

    /// The other operations that its request may reach, unless the filters refuse one or a read
    /// would write. The request builder has refused the path and query values that are off limits.
    fn find_reached(&self) -> Result<Vec<Target>, CallError> {
        let (own, catalog) = (self.operation(), &self.target.service.catalog);
        let (request, base) = (&self.request, self.target.base()?);
        if let Some(name) = catalog.shadowed_header(own, &request.headers) {
            let reason = "it names an operation that is not exposed, or that does more";
            return Err(CallError::invalid(name, reason));
        }
        let mut reached = Vec::new();
        for method in overriding_methods(request) {
            let others = catalog.reached_at(own, &method, &request.url, base, Among::All);
            let writes = Effect::of_method(&method) != Effect::Read
                || others.iter().any(|other| !other.is_read_only());
            if own.is_read_only() && writes {
                let reason = "a read cannot name another method; leave it out";
                return Err(CallError::invalid("_method", reason));
            }
            if others.iter().any(|other| other.mcp_type == McpType::Skip) {
                let reason = format!(
                    "as a {method}, this request is an operation that is not exposed; leave the \
                     method override out"
                );
                return Err(CallError::invalid("_method", reason));
            }
            reached.extend(others);
        }
        if self.has_policy {
            reached.extend(catalog.reached_by_values(own, &request.url, &request.headers, base));
        }
        Ok(reached.into_iter().filter_map(|other| self.target.sibling(other)).collect())
    }

    /// The operation that is being called.
    pub fn operation(&self) -> &ExtractedOperation {
        self.target.operation()
    }

    /// The request that will be sent.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The request, to be changed. A new URL still passes the guard, and gets credentials only on
    /// the API's own origin. A header value that is
    /// [marked as sensitive](http::HeaderValue::set_sensitive) is hidden in the response.
    pub fn request_mut(&mut self) -> &mut Request {
        &mut self.request
    }

    /// Who is calling, and what they brought.
    pub fn context(&self) -> &CallContext {
        &self.context
    }

    /// The operation's effect, or that of the method if an interceptor has set a worse one.
    pub fn effect(&self) -> Effect {
        let (operation, method) = (self.operation(), &self.request.method);
        let changed = (method != operation.http_method()).then(|| Effect::of_method(method));
        operation.effect().max(changed.unwrap_or(Effect::Read))
    }

    /// Its own operation, and the others that the API may take its request for.
    pub(super) fn operations(&self) -> impl Iterator<Item = &ExtractedOperation> {
        [&self.target].into_iter().chain(&self.reached).map(Target::operation)
    }

    /// The worst effect of its operation, of those that it may reach, and of a method override.
    pub(super) fn worst_effect(&self) -> Effect {
        let methods = overriding_methods(&self.request);
        let reached = self.operations().map(ExtractedOperation::effect);
        reached.chain(methods.iter().map(Effect::of_method)).fold(self.effect(), Effect::max)
    }

    pub(super) fn needs_approval(&self) -> bool {
        let asking = &self.target.service.settings.asking;
        asking.from.is_some() && asking.covers(self.worst_effect())
    }

    pub(super) fn body_bytes(&self) -> usize {
        self.request.body.as_ref().map_or(0, Bytes::len)
    }

    /// Such as `GET /pets/7`.
    pub(super) fn label(&self) -> String {
        format!("{} {}", self.request.method, self.request.url.path())
    }

    /// A route's `fields`, unless the call is for more than a look at the reply.
    fn default_fields(&self) -> Option<&[String]> {
        let controls = &self.controls;
        let needs_all = controls.get(&SAVE).is_some()
            || controls.get(&EDIT).is_some()
            || controls.get(&UNTIL).is_some();
        self.operation().default_fields().filter(|_| !needs_all)
    }

    pub(super) fn rendering(&self) -> Rendering {
        let settings = &self.target.service.settings;
        let destination = self.context.destination(settings.folder.clone());
        // A write cannot be repeated. A server for many that has no folder can only give it all.
        let is_only_copy = self.effect() != Effect::Read
            && self.context.has_private_downloads
            && destination.is_none();
        Rendering {
            form: self.form,
            method: self.request.method.clone(),
            url: self.request.url.clone(),
            effect: self.effect(),
            fields: self.controls.get(&FIELDS).cloned().unwrap_or_default(),
            default_fields: self.default_fields().map(<[_]>::to_vec),
            wants_headers: self.controls.is_on(&HEADERS),
            joins_pages: self.controls.get(&PAGES).is_some_and(|pages| *pages > 1),
            has_fields_argument: self.operation().signature().is_control(FIELDS.usage.name),
            budget: settings.result_budget.filter(|_| !is_only_copy),
            brief: None,
            destination,
        }
    }
}

/// Shows neither the URL nor the headers, which may hold a secret.
impl fmt::Debug for PreparedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PreparedCall").field("operation", self.operation()).finish_non_exhaustive()
    }
}
