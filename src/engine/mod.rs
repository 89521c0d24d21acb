//! Lists and calls the operations of one or more APIs.
//!
//! [`dispatch`] finds what a request names and reports to the observers. An operation then takes
//! the path in [`call`]: admit, [`prepare`], [`intercept`], [`ask`], [`execute`], and then
//! rendering in `reply`.

mod approver;
mod ask;
mod build;
mod call;
mod context;
mod diagnose;
mod dispatch;
mod edit;
mod execute;
mod handler;
mod intercept;
mod limits;
mod listing;
mod method_override;
mod observe;
mod prepare;
mod preview;
mod prompt;
mod reach;
mod redact;
mod roles;
mod service;
mod tool_call;
mod until;
mod waiting;

#[cfg(feature = "rmcp")]
pub(crate) use approver::cannot_ask;
pub(crate) use approver::no_answer;
pub use approver::{Approver, Question};
pub(crate) use call::call_alone;
pub use context::CallContext;
pub(crate) use handler::{Discovery, NamedTool, no_single_request};
pub use handler::{OpenApiHandler, Tool, ToolCall};
pub(crate) use intercept::Interceptors;
pub use intercept::{Interceptor, Next};
pub(crate) use limits::SharedLimits;
pub use observe::{FinishedCall, Observer, Outcome, Via};
pub(crate) use prepare::DRY_RUN;
pub use prepare::PreparedCall;
pub(crate) use preview::preview;
pub use prompt::Prompt;
pub(crate) use service::{Service, Settings, Target};
