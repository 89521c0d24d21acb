//! Checks a request against each operation that it may reach, besides the one that was called.
//!
//! The filters refuse one that is not exposed. For the others every interceptor's `admit` is asked,
//! which is where scopes and a script's `operations` apply, and the user's approval must cover them.

use http::Method;
use url::Url;

use super::{
    PreparedCall, ask::approval_covers, method_override::overriding_methods, service::Target,
};
use crate::{
    CallError,
    catalog::{Among, Effect, ExtractedOperation},
    request::{Request, changes_pin},
};

const CHANGES_PIN: &str = "changes a value that this server's settings fix";

/// Asks the interceptors whether a call's caller may run an operation.
pub(super) type Admit<'a> = &'a (dyn Fn(&ExtractedOperation) -> Result<(), CallError> + Sync);

/// Asks about each other operation that the request of `call` may reach.
pub(super) fn admit_reached(call: &PreparedCall, admit: Admit) -> Result<(), CallError> {
    call.operations().skip(1).try_for_each(|other| {
        admit(other).map_err(|mut refusal| {
            let name = match refusal.hides_operation {
                true => "another operation".to_owned(),
                false => format!("`{}`", other.name()),
            };
            refusal.message.insert_str(0, &format!("these values lead to {name}: "));
            refusal
        })
    })
}

/// Why a redirect or a next page to this request is refused, as a phrase without its subject.
/// Nobody can be asked by then, and the model chose a tool for an effect, so a worse one is refused.
pub(super) fn off_limits(
    call: &PreparedCall,
    admit: Admit,
    method: &Method,
    url: &Url,
) -> Option<&'static str> {
    let (own, catalog) = (call.operation(), &call.target.service.catalog);
    let base = call.target.base().ok()?;
    // An override in the headers or the body goes along, and the new query may add one.
    let (headers, is_same) = (call.request.headers.clone(), *method == call.request.method);
    let body = call.request.body.clone().filter(|_| is_same);
    let next = Request { method: method.clone(), url: url.clone(), headers, body };
    let (overrides, effect) = (overriding_methods(&next), call.worst_effect());
    if overrides.iter().any(|method| Effect::of_method(method) > effect) {
        return Some("names another method, which does more");
    }
    let has_pins = !own.exposure().pins.is_empty();
    let breaks_pin = |target: &Target| {
        let (operation, first) = (target.operation(), &call.request.url);
        has_pins && target.base().is_ok_and(|base| changes_pin(operation, base, first, url))
    };
    if breaks_pin(&call.target) {
        return Some(CHANGES_PIN);
    }
    let needs_all = call.has_policy || has_pins || !overrides.is_empty();
    let among = if needs_all { Among::All } else { Among::OffLimits };
    let methods = [method].into_iter().chain(&overrides);
    let mut reached = methods.flat_map(|it| catalog.reached_at(own, it, url, base, among));
    reached.find_map(|operation| {
        let Some(target) = call.target.sibling(operation) else {
            return Some("leads to an operation that this server's settings leave out");
        };
        if operation.effect() > effect {
            Some(match operation.effect() {
                Effect::Delete => "leads to an operation that deletes",
                _ => "leads to an operation that writes",
            })
        } else if admit(operation).is_err() {
            Some("leads to an operation that this call may not run; call that one by name")
        } else if !approval_covers(call, operation) {
            Some("leads to an operation that the user was not asked about; call it by name")
        } else {
            breaks_pin(&target).then_some(CHANGES_PIN)
        }
    })
}
