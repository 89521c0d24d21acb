//! Who is asked for approval, and about which calls.

use std::{fmt::Display, sync::Arc, time::Duration};

use tokio::sync::OwnedSemaphorePermit;

use super::{CallContext, waiting::Waiting};
use crate::{
    CallError, Effect,
    base::{dyn_trait, setting::Setting, text::shorten},
};

/// Decides whether a call that needs approval is sent, usually by asking a person.
///
/// Which calls need it is set by [`with_ask`](crate::OpenApiProvider::with_ask). Without an
/// approver of yours, this crate's servers ask the client's user, by MCP elicitation.
///
/// ```
/// use turbomcp_openapi::{Approver, CallError, Question};
///
/// struct OnlyAdmins;
///
/// impl Approver for OnlyAdmins {
///     async fn approve(&self, question: &Question) -> Result<bool, CallError> {
///         eprintln!("{}", question.message);
///         Ok(question.context.caller() == Some("admin"))
///     }
/// }
/// ```
pub trait Approver: Send + Sync + 'static {
    /// Only `Ok(true)` sends. The future is dropped if the call is, or if the answer takes longer
    /// than [`with_ask_timeout`](crate::OpenApiProvider::with_ask_timeout) allows.
    ///
    /// # Errors
    ///
    /// Any error ends the call, and the model is told its message.
    fn approve(&self, question: &Question) -> impl Future<Output = Result<bool, CallError>> + Send;
}

dyn_trait! {
    pub(crate) trait DynApprover: Approver {
        async fn approve(question: &'a Question) -> Result<bool, CallError>;
    }
}

/// What an [`Approver`](crate::Approver) is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Question {
    /// For a person, as plain text. It begins with the method and the URL. Secrets are masked,
    /// invisible characters spelled out, and a long body is cut.
    pub message: String,
    /// The name of the operation, then those of any others that the API may take the request for.
    /// Or all that a tool [asks for](crate::ToolCall::ask).
    pub operations: Vec<String>,
    /// The worst that they do.
    pub effect: Effect,
    /// Who is calling.
    pub context: CallContext,
    pub(crate) timeout: Duration,
    /// Equal for two questions only if the same caller would have the same thing sent.
    #[cfg_attr(not(feature = "rmcp"), allow(dead_code))]
    pub(crate) fingerprint: Vec<u8>,
}

impl CallContext {
    /// Has `approver` answer this call's questions, as by asking its client. An approver
    /// [of the provider](crate::OpenApiProvider::with_approver) comes first.
    #[must_use]
    pub fn with_approver(self, approver: impl Approver) -> Self {
        self.with_extension::<Arc<dyn DynApprover>>(Arc::new(approver))
    }

    pub(crate) fn approver(&self) -> Option<&Arc<dyn DynApprover>> {
        self.extension()
    }
}

/// How an API's calls are approved.
#[derive(Clone)]
pub(crate) struct Asking {
    /// The least effect that needs approval.
    pub from: Option<Effect>,
    pub timeout: Duration,
    /// Comes before the caller's.
    pub approver: Option<Arc<dyn DynApprover>>,
    pub waiting: Waiting,
}

impl Default for Asking {
    fn default() -> Self {
        Self {
            from: None,
            timeout: Duration::from_secs(300),
            approver: None,
            waiting: Waiting::default(),
        }
    }
}

impl Asking {
    pub(super) fn covers(&self, effect: Effect) -> bool {
        self.from.is_some_and(|from| effect >= from)
    }

    pub(super) fn approver<'a>(
        &'a self,
        context: &'a CallContext,
    ) -> Result<&'a Arc<dyn DynApprover>, CallError> {
        let found = self.approver.as_ref().or_else(|| context.approver());
        found.ok_or_else(|| cannot_ask("there is no approver to ask (`with_approver`)"))
    }

    /// Counts a call that holds `bytes` as waiting for an answer.
    pub(super) fn start_waiting(
        &self,
        bytes: usize,
        context: &CallContext,
    ) -> Result<OwnedSemaphorePermit, CallError> {
        self.waiting.try_enter(bytes, context).ok_or_else(|| {
            cannot_ask("too many questions are open (try again once the user has answered them)")
        })
    }
}

/// The refusal of a call that needs approval, when nobody can be asked.
pub(crate) fn cannot_ask(reason: &str) -> CallError {
    CallError::denied(&format!(
        "this call needs the user's approval ({}), but {reason}, so nothing was sent",
        Setting::Ask
    ))
}

/// The refusal of a call whose question the client failed to answer.
pub(crate) fn no_answer(cause: impl Display) -> CallError {
    cannot_ask(&format!("the client gave no answer ({})", shorten(&cause.to_string(), 200)))
}
