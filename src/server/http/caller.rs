//! Records who made a request, and decides what they may call.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::{refusal::Refusal, sign_in::SignIn, user_credentials::UserCredentials};
use crate::{CallContext, CallError, ExtractedOperation, Interceptor};

/// An authenticated request. Stored in the context of its calls.
pub struct CallerRequest {
    pub may_write: bool,
    /// For each user credential that the options name, whether the request holds it.
    pub presented: Vec<bool>,
    /// Whether a call was denied for its scope, which HTTP answers with 403 and a challenge.
    pub lacked_scope: AtomicBool,
}

/// Denies a write without the write scope, and a call without the user's own credential. It checks
/// the operation that the engine has found, so the request is not parsed a second time.
pub struct CallerPolicy {
    writes_need_scope: bool,
    user_credentials: Arc<UserCredentials>,
}

impl CallerPolicy {
    /// `None` if every caller may make every call.
    pub fn new(sign_in: &SignIn, user_credentials: &Arc<UserCredentials>) -> Option<Self> {
        let writes_need_scope = sign_in.jwt().is_some_and(|jwt| jwt.writes_need_scope());
        (writes_need_scope || !user_credentials.is_empty())
            .then(|| Self { writes_need_scope, user_credentials: Arc::clone(user_credentials) })
    }
}

impl Interceptor for CallerPolicy {
    /// A call with no request behind it, from a tool that made its own context, has no rights.
    fn admit(
        &self,
        operation: &ExtractedOperation,
        context: &CallContext,
    ) -> Result<(), CallError> {
        let request = context.extension::<Arc<CallerRequest>>();
        let may_write = request.is_some_and(|request| request.may_write);
        if self.writes_need_scope && !operation.is_read_only() && !may_write {
            request.inspect(|request| request.lacked_scope.store(true, Ordering::Release));
            return Err(CallError::denied(&Refusal::Scope.to_string()));
        }
        let presented = request.map(|request| request.presented.as_slice()).unwrap_or_default();
        self.user_credentials.require(operation.api_prefix(), presented)
    }
}
