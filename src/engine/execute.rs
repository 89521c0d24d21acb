//! Sends a prepared call, and reads the further pages that it asks for.

use super::{
    PreparedCall,
    diagnose::diagnose,
    reach::{Admit, off_limits},
    redact::Redacted,
};
use crate::{
    CallError,
    net::{Deadline, Reservation},
    paging::{List, PAGES, Pager},
    reply::{ApiResponse, Note, render::Form},
    request::Request,
    upstream::{Call, KeepsUnmasked, Reading, Response, WAIT},
};

/// What the requests for all pages of a call share.
struct Sender<'a> {
    call: &'a PreparedCall,
    admit: Admit<'a>,
    deadline: Deadline,
    reservation: &'a Reservation,
    redacted: Redacted,
}

/// One response for all pages.
pub(super) async fn execute(
    call: &PreparedCall,
    admit: Admit<'_>,
    reservation: &Reservation,
) -> Result<ApiResponse, CallError> {
    let deadline = Deadline::after(call.target.service.settings.timeout).less(call.waited);
    let reading = match call.form {
        // A resource has no `_wait`, so it is the whole reply or an error.
        Form::Resource => Reading::Whole,
        Form::Tool => call.controls.get(&WAIT).map_or(Reading::UpToLimits, |it| Reading::For(*it)),
    };
    let sender = Sender { call, admit, deadline, reservation, redacted: Redacted::default() };
    let mut first = sender.send(call.request.clone(), reading).await?;
    diagnose(call, &mut first).await?;
    let is_open = first.notes.iter().any(|note| matches!(note, Note::StillOpen { .. }));
    if first.status.as_u16() >= 400 || is_open {
        return Ok(first.into());
    }
    let asked = call.controls.get(&PAGES).map_or(1, |it| *it);
    let progress = call.context.progress.as_ref().filter(|_| asked > 1);
    let list = List {
        catalog: call.target.service.catalog.clone(),
        position: call.target.position,
        base: call.target.base().ok().cloned(),
        first: call.request.clone(),
        effect: call.effect(),
        asked: call.controls.get(&PAGES).copied(),
        inputs: Default::default(),
    };
    let workers = call.target.workers();
    let (bytes, unmasked) = (first.body.len() + list.body_bytes(), first.unmasked.take());
    let mut pager = workers.run(bytes, move || Pager::start(list, first)).await;
    loop {
        progress.inspect(|report| report(pager.read(), asked));
        let Some(request) = pager.request() else { break };
        if let Some(why) = off_limits(call, admit, &request.method, &request.url) {
            pager.refuse(why);
            break;
        }
        // A page must be read whole, or the next one would skip the rest of it.
        match sender.send(request, Reading::Whole).await {
            Ok(page) => {
                let bytes = page.body.len() + pager.bytes();
                let add = move || {
                    pager.add(page);
                    pager
                };
                pager = workers.run(bytes, add).await;
            }
            Err(failure) => pager.fail(&failure.message),
        }
    }
    let mut response = workers.run(pager.bytes(), move || pager.finish()).await;
    response.unmasked = unmasked;
    Ok(response)
}

impl Sender<'_> {
    async fn send(&self, request: Request, reading: Reading) -> Result<Response, CallError> {
        let Self { call, admit, deadline, reservation, ref redacted } = *self;
        redacted.add(call, &request.method, &request.url);
        let (service, context) = (&call.target.service, &call.context);
        let details = Call {
            effect: call.effect(),
            security: call.operation().security(),
            own_credentials: context.credentials.get(&service.prefix),
            subject_token: context.extension(),
            traceparent: context.traceparent(),
            off_limits: &|method, url| {
                redacted.add(call, method, url);
                off_limits(call, admit, method, url)
            },
            reading,
            keeps_unmasked: context.extension::<KeepsUnmasked>().is_some(),
            write_tracker: context.extension(),
            token_watch: context.extension(),
            deadline,
            reservation,
            workers: call.target.workers(),
        };
        redacted.apply(call, service.upstream.send(request, details).await?).await
    }
}
