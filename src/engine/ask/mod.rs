//! Asks for approval before a call changes something. It is the last step before a call is sent,
//! so that what is approved is what is sent.

mod fingerprint;
mod question;

use std::{collections::HashSet, sync::Arc};

use tokio::sync::OwnedSemaphorePermit;

use super::{
    CallContext, PreparedCall, Question, Target,
    approver::{Asking, DynApprover},
};
use crate::{CallError, base::setting::Setting, catalog::ExtractedOperation, net::Reservation};

/// What a tool can have shown in one question. It is never cut, since all of it is approved.
const MAX_DETAILS_BYTES: usize = 64 << 10;

/// Among a context's extensions: the only operations that need approval and have it.
#[derive(Clone)]
struct Approved(Arc<HashSet<String>>);

/// Whether `call` may go on to `other` without a further question.
pub(super) fn approval_covers(call: &PreparedCall, other: &ExtractedOperation) -> bool {
    !call.target.service.settings.asking.covers(other.effect())
        || match call.context.extension::<Approved>() {
            Some(Approved(names)) => names.contains(other.name()),
            None => call.operations().any(|asked| asked.name() == other.name()),
        }
}

/// Refuses a tool's call that does more than the tool's question said.
fn check_approved(call: &PreparedCall) -> Result<(), CallError> {
    let unasked = call.operations().find(|it| !approval_covers(call, it));
    let effect = call.worst_effect();
    let what = match unasked {
        Some(operation) => format!("this call of `{}`", operation.name()),
        None if call.operations().any(|it| it.effect() == effect) => return Ok(()),
        None => format!("this call of `{}`, which {},", call.operation().name(), effect.verb()),
    };
    Err(CallError::denied(&format!(
        "{what} needs approval ({}), and was not among those that the user was asked about, so \
         it was not sent; make it as a call of its own, and they will be asked",
        Setting::Ask
    )))
}

/// The permit that it may give accounts for the request's body in place of `reservation`. Keep it
/// until the call ends.
pub(super) async fn approve_call(
    call: &PreparedCall,
    reservation: &Reservation,
) -> Result<Option<OwnedSemaphorePermit>, CallError> {
    if call.context.extension::<Approved>().is_some() {
        return check_approved(call).map(|()| None);
    }
    let asking = &call.target.service.settings.asking;
    let approver = asking.approver(&call.context)?;
    let bytes = call.body_bytes() + call.edit.as_ref().map_or(0, |plan| 2 * plan.record.len());
    let permit = asking.start_waiting(bytes, &call.context)?;
    reservation.release();
    let copy = call.clone();
    let question = call.target.workers().run(bytes, move || question::about_call(&copy)).await;
    await_approval(question, approver).await?;
    Ok(Some(permit))
}

pub(super) fn needs_approval(target: &Target) -> bool {
    target.service.settings.asking.covers(target.operation().effect())
}

/// Asks once for all of a tool's calls of `targets`, and gives the context in which they are approved.
pub(super) async fn approve_tool(
    targets: &[Target],
    details: &str,
    context: &CallContext,
) -> Result<CallContext, CallError> {
    let covered: Vec<_> = targets.iter().filter(|target| needs_approval(target)).collect();
    if !covered.is_empty() && details.len() > MAX_DETAILS_BYTES {
        let reason = format!(
            "the user must approve it ({}), and a question can show at most \
             {MAX_DETAILS_BYTES} bytes; make it shorter",
            Setting::Ask
        );
        return Err(CallError::invalid("arguments", reason));
    }
    // The APIs of a combined handler may each have an approver of their own.
    let mut approvers: Vec<(&Arc<dyn DynApprover>, &Asking)> = Vec::new();
    for asking in covered.iter().map(|target| &target.service.settings.asking) {
        let approver = asking.approver(context)?;
        if !approvers.iter().any(|(known, _)| Arc::ptr_eq(known, approver)) {
            approvers.push((approver, asking));
        }
    }
    for (approver, asking) in approvers {
        let _permit = asking.start_waiting(details.len(), context)?;
        let question = question::about_tool(targets, details, context, asking.timeout);
        await_approval(question, approver).await?;
    }
    let names = covered.iter().map(|target| target.operation().name().to_owned()).collect();
    Ok(context.clone().with_extension(Approved(Arc::new(names))))
}

async fn await_approval(
    question: Question,
    approver: &Arc<dyn DynApprover>,
) -> Result<(), CallError> {
    match tokio::time::timeout(question.timeout, approver.approve(&question)).await {
        Ok(Ok(true)) => Ok(()),
        Ok(Ok(false)) => Err(CallError::denied(
            "the user did not approve this, so nothing was sent; do not try it again or in another \
             way unless they ask",
        )),
        Ok(Err(failure)) => Err(failure),
        Err(_) => Err(CallError::denied(&format!(
            "the user was asked for approval and did not answer within {} s ({}), so nothing was \
             sent",
            question.timeout.as_secs_f64(),
            Setting::AskTimeout
        ))),
    }
}
