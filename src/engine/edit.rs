//! Makes the two requests of `_edit`: reads the record as a call of its own, and writes it back.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use http::{
    HeaderMap, HeaderValue,
    header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, ETAG, IF_MATCH},
};
use serde_json::{Map, Value};

use super::{
    DRY_RUN, Next, Observer, PreparedCall, Target, Via,
    intercept::{Chain, Recheck},
    method_override::overriding_methods,
    observe::Observation,
    prepare::{AsBuilt, prepare},
    preview::dry_run,
};
use crate::{
    CallError, CallErrorKind, OpenApiError,
    api::MediaType,
    base::{blocking, mark::has_mask, setting::Setting},
    catalog::Supply,
    edit::{EDIT, Edit, Format, Plan, Step},
    files::SAVE,
    net::Reservation,
    reply::{
        ApiResponse, FIELDS, Note,
        body::Body,
        json::{Json, compact, envelope::plain},
    },
    request::{UNCHECKED, as_object, check_pins},
    upstream::KeepsUnmasked,
};

/// How the names of parameters end that ask for a part of a record. On a write they are meant for
/// its reply.
#[rustfmt::skip]
const PROJECTIONS: [&str; 14] = [
    "fields", "fieldset", "fieldmask", "readmask", "select", "projection", "attributes", "attrs",
    "properties", "props", "columns", "exclude", "excludes", "omit",
];
/// Taking a record apart costs as much as scanning it this many times.
const PASSES: usize = 8;
/// A record that was read this recently is as current as in an edit that nobody is asked about.
const FRESH: Duration = Duration::from_secs(1);

/// One call with `_edit`.
pub(super) struct Editing<'a> {
    pub steps: Arc<[Step]>,
    /// The call's other arguments.
    pub given: Map<String, Value>,
    pub chain: Chain<'a>,
    pub observers: &'a [Arc<dyn Observer>],
}

impl Editing<'_> {
    pub async fn run(
        self,
        mut call: PreparedCall,
        next: Next<'_>,
    ) -> Result<ApiResponse, CallError> {
        let plan = self.plan(&mut call).await?;
        if plan.body.is_none() {
            let words = "The record is already as the edit would leave it, so nothing was written.";
            let mut response = with_json(304, HeaderMap::new(), plan.difference(None));
            response.notes.push(Note::Other(words.to_owned()));
            response.notes.extend(call.controls.is_on(&DRY_RUN).then_some(Note::DryRun));
            return Ok(response);
        } else if call.controls.is_on(&DRY_RUN) {
            (call.request.body, call.as_built) = (Some(plan.difference(None).into()), None);
            let mut response = dry_run(call).await;
            let words = "The record was read, and the changes stand in place of the body.";
            response.notes.push(Note::Other(words.to_owned()));
            return Ok(response);
        }
        let wants_reply = call.controls.get(&FIELDS).is_some_and(|fields| !fields.is_empty())
            || call.controls.get(&SAVE).is_some();
        let result = next.with_recheck(&self).run(call.clone()).await;
        let stored = match &result {
            Ok(response) if plan.removes_by_omission => {
                self.read_back(&call, &plan, response).await
            }
            _ => None,
        };
        let bytes = plan.record.len() + result.as_ref().map_or(0, |it| it.body.len());
        let conclude = move || conclude(result, stored, &plan, wants_reply);
        call.target.workers().run(bytes * PASSES, conclude).await
    }

    /// Gives the request its body.
    async fn plan(&self, call: &mut PreparedCall) -> Result<Arc<Plan>, CallError> {
        self.read_and_plan(call).await.map_err(|mut failure| {
            failure.message.insert_str(0, "Nothing was written. ");
            failure
        })
    }

    async fn read_and_plan(&self, call: &mut PreparedCall) -> Result<Arc<Plan>, CallError> {
        let chosen = call.request.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let format =
            Format::of(call.operation(), chosen.and_then(MediaType::parse)).ok_or_else(|| {
                invalid("it writes only JSON; leave `_content_type` out, or give `body`")
            })?;
        let read = read_for(&call.target).ok_or_else(|| invalid("no exposed GET has this path"))?;
        let reservation = read.reservation();
        let response = self.read_record(call, &read, &reservation).await?;

        let (mut planned, steps, bytes) = (call.clone(), self.steps.clone(), response.body.len());
        let validates = read.service.settings.validates && !call.controls.is_on(&UNCHECKED);
        let work = move || {
            let (record, shown) = record_in(&response)?;
            let (write, read) = (planned.operation(), read.operation());
            let edit = Edit { write, read, format: &format, steps: &steps, validates };
            let plan = Arc::new(edit.plan(record, shown).map_err(invalid)?);
            set_edit(&mut planned, &plan, &format, response.headers.get(ETAG))?;
            Ok::<_, CallError>((planned, plan))
        };
        let weight = (bytes * PASSES).max(blocking::ALWAYS);
        let (planned, plan) = call.target.workers().run(weight, work).await?;
        *call = planned;
        Ok(plan)
    }

    /// The record after a finished write whose `response` does not hold it.
    async fn read_back(
        &self,
        call: &PreparedCall,
        plan: &Plan,
        response: &ApiResponse,
    ) -> Option<String> {
        let reply = Body::read(&response.headers, response.body.clone()).text;
        if !matches!(response.status, 200 | 204) || reply.and_then(|it| plan.kept_in(&it)).is_some()
        {
            return None;
        }
        let (read, reservation) = (read_for(&call.target)?, call.target.reservation());
        let again = self.read_record(call, &read, &reservation).await.ok()?;
        record_in(&again).ok().map(|(_, shown)| shown)
    }

    async fn read_record(
        &self,
        write: &PreparedCall,
        read: &Target,
        reservation: &Reservation,
    ) -> Result<ApiResponse, CallError> {
        let (chain, context) = (self.chain, write.context.clone().with_extension(KeepsUnmasked));
        let observation = Observation::start(self.observers, Via::Execute, &context);
        observation.target.get_or_init(|| read.clone());
        let send = async {
            chain.admit(read.operation(), &context)?;
            let arguments = shared_arguments(read, self.given.clone());
            let (call, _) =
                prepare(read.clone(), arguments, &context, !chain.is_empty(), reservation).await?;
            chain.admit_reached(&call)?;
            Next::new(chain, reservation).run(call).await.map(ApiResponse::without_decoding)
        };
        let result = observation.finish(send.await, |response| Some(response.status));
        result.and_then(ApiResponse::error_for_status).map_err(|mut failure| {
            failure.message.insert_str(0, "`_edit` could not read the record: ");
            failure
        })
    }
}

/// Refuses an approved write that would undo what others wrote while the question was open. With
/// `If-Match` the API does that itself.
impl Recheck for Editing<'_> {
    fn recheck<'a>(
        &'a self,
        call: &'a PreparedCall,
        waited: Duration,
    ) -> BoxFuture<'a, Result<(), CallError>> {
        let is_guarded = call.request.headers.get(IF_MATCH).is_some_and(|tag| tag != "*");
        let approved = call.edit.as_ref().filter(|_| waited > FRESH && !is_guarded);
        async move {
            let Some(approved) = approved else { return Ok(()) };
            let now = self.plan(&mut call.clone()).await?;
            if now.body == approved.body && now.difference(None) == approved.difference(None) {
                return Ok(());
            }
            Err(CallError::denied(
                "the record changed while the user was being asked, so nothing was written; the \
                 same call reads it anew and asks again",
            ))
        }
        .boxed()
    }
}

/// If these arguments hold an edit, all the others.
pub(super) fn arguments_beside_edit(target: &Target, arguments: &Value) -> Map<String, Value> {
    let name = EDIT.usage.name;
    match arguments {
        Value::Object(given) if given.contains_key(name) => {
            let others = given.iter().filter(|(other, _)| *other != name);
            others.map(|(name, value)| (name.clone(), value.clone())).collect()
        }
        Value::String(_) if target.operation().is_editable() => {
            as_object(arguments.clone()).unwrap_or_default()
        }
        _ => Map::new(),
    }
}

/// Those of a write's arguments that the read takes too.
fn shared_arguments(target: &Target, mut given: Map<String, Value>) -> Value {
    let mut names = vec![UNCHECKED.usage.name];
    for argument in &target.operation().signature().arguments {
        let wire = argument.parameter.name.as_str();
        let stem = plain(wire.split('[').next().unwrap_or_default());
        // A switch such as `includeCustomFields` asks for more of the record.
        let is_switch = given.get(&argument.name).is_some_and(Value::is_boolean);
        let adds = is_switch && (stem.starts_with("include") || stem.starts_with("with"));
        let is_projection = PROJECTIONS.iter().any(|it| stem.ends_with(it))
            && !argument.parameter.required
            && !adds;
        if matches!(argument.supply, Supply::Caller) && !is_projection {
            names.extend([argument.name.as_str(), wire]);
        }
    }
    given.retain(|name, _| names.contains(&name.as_str()));
    given.into()
}

/// The operation that reads the record which `write` writes.
fn read_for(write: &Target) -> Option<Target> {
    Target::named(&write.service, write.service.catalog.read_for_edit(write.operation())?.name())
}

fn set_edit(
    call: &mut PreparedCall,
    plan: &Arc<Plan>,
    format: &Format,
    etag: Option<&HeaderValue>,
) -> Result<(), CallError> {
    let Some(body) = &plan.body else { return Ok(()) };
    let max_bytes = call.target.service.settings.max_argument_bytes;
    if body.len() > max_bytes {
        let setting = Setting::MaxArgumentBytes;
        return Err(invalid(format!("the body is over the {max_bytes} bytes of {setting}")));
    }
    check_pins(call.operation(), body)?;
    let overrides = overriding_methods(&call.request);
    let request = &mut call.request;
    request.body = Some(body.clone());
    request.headers.insert(CONTENT_TYPE, format.content_type());
    // A weak tag never matches (RFC 9110, section 13.1.1). The caller's own comes first.
    let etag = etag.filter(|it| !it.as_bytes().starts_with(b"W/") && !has_mask(it.as_bytes()));
    if let Some(etag) = etag.filter(|_| request.headers.get(IF_MATCH).is_none_or(|it| it == "*")) {
        request.headers.insert(IF_MATCH, etag.clone());
    }
    if overriding_methods(request) != overrides {
        return Err(invalid("the body would name another method"));
    }
    call.as_built = Some(Arc::new(AsBuilt { request: request.clone(), with_files_named: None }));
    call.edit = Some(plan.clone());
    Ok(())
}

fn invalid(reason: impl Into<String>) -> CallError {
    CallError::invalid(EDIT.usage.name, reason)
}

/// The record as the API sent it, and as the caller may see it.
fn record_in(response: &ApiResponse) -> Result<(String, String), CallError> {
    let json = |headers: &HeaderMap, data: &Bytes| {
        let body = Body::read(headers, data.clone());
        let text = body.text.filter(|_| !body.is_lossy)?;
        compact(&text).filter(|json| json.starts_with(['{', '['])).map(String::from)
    };

    let shown = json(&response.headers, &response.body);
    let record = match &response.unmasked {
        Some(unmasked) => json(&unmasked.headers, &unmasked.body),
        // An interceptor has answered, and what its masks stand for is lost.
        None => shown.clone().filter(|shown| !has_mask(shown.as_bytes())),
    };
    let root = Json(shown.as_deref().unwrap_or_default());
    let is_part = response.is_part(root.is_array().then(|| root.items().count()));
    let is_failure = root.failure_flags().next().is_some();
    let why = match record.zip(shown) {
        _ if !matches!(response.status, 200 | 203) => format!("has the status {}", response.status),
        _ if is_failure => "says that it has failed".to_owned(),
        _ if is_part => "may be only a part of the record".to_owned(),
        Some(both) => return Ok(both),
        None => "is no whole JSON object or array".to_owned(),
    };
    let message = format!("`_edit` cannot be used here, since the read's reply {why}");
    Err(CallError::of_status(response.status, message))
}

/// Puts the difference in place of the write's reply, unless that or the `stored` record shows a
/// failure.
fn conclude(
    result: Result<ApiResponse, CallError>,
    stored: Option<String>,
    plan: &Plan,
    wants_reply: bool,
) -> Result<ApiResponse, CallError> {
    let mut response = result.map_err(|mut failure| {
        if let (Some(_), OpenApiError::ApiError(cause)) = (failure.status, &mut failure.error) {
            let secrets = plan.secrets();
            *cause = secrets.hide_text(std::mem::take(cause));
            failure.message = secrets.hide_text(failure.message);
        }
        failure
    })?;
    // What the read masked has gone back to the API, whose reply may hold it in any place.
    let (secrets, sent) = (plan.secrets(), response.body.clone());
    response.body = secrets.hide(&sent).map_or(response.body, Bytes::from);
    secrets.hide_headers(&mut response.headers);
    if response.status >= 400 {
        let words = "The record has changed since it was read, or the edit conflicts with its \
                     state. Nothing was written; the same call reads the record anew.";
        let is_conflict = matches!(response.status, 409 | 412);
        response.notes.extend(is_conflict.then(|| Note::Other(words.to_owned())));
        return Ok(response);
    }
    let reply = Body::read(&response.headers, sent).text;
    // After a 202 the change is still to come.
    let evidence = stored.as_ref().or(reply.as_ref());
    let evidence = evidence.filter(|_| response.status != 202).and_then(|it| plan.kept_in(it));
    if evidence.is_none() {
        let words = "These changes were sent. The reply does not show what the API has kept.";
        response.notes.push(Note::Other(words.to_owned()));
    }
    if let Some(ignored) = evidence.and_then(|it| plan.ignored(it)) {
        let message = format!(
            "The API answered {}, but in its record these are as they were: {ignored}. It may \
             ignore them here, and have another operation for them. Any other change of this edit \
             was written.",
            response.status
        );
        let failure = CallError::of_status(response.status, message);
        return Err(CallError { stated_kind: Some(CallErrorKind::Api), ..failure });
    }
    if wants_reply {
        response.notes.push(Note::Other(plan.difference(None)));
        return Ok(response);
    }
    let news = reply.and_then(|reply| plan.news(&reply)).map(|news| secrets.hide_text(news));
    let mut result = with_json(response.status, response.headers, plan.difference(news.as_deref()));
    result.notes = response.notes;
    result.notes.retain(|note| !matches!(note, Note::SecretHidden { .. } | Note::Pages(_)));
    Ok(result)
}

fn with_json(status: u16, mut headers: HeaderMap, json: String) -> ApiResponse {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.remove(CONTENT_LENGTH);
    headers.remove(CONTENT_DISPOSITION);
    ApiResponse::new(status, headers, json.into())
}
