//! Lets a user see, change, repeat or refuse each call.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use tokio::sync::OwnedSemaphorePermit;

use super::{CallContext, PreparedCall, ask::approve_call, execute::execute, reach};
use crate::{
    CallError, base::dyn_trait, catalog::ExtractedOperation, net::Reservation, reply::ApiResponse,
};

/// A policy around the calls of operations.
///
/// It sees each call once, however it came: after its arguments have passed, and before
/// credentials are added. The first one added is outermost. It may change the request, call `next`
/// several times or not at all, and change the response. A call with `_dry_run` sends nothing, so
/// it reaches only [`admit`](Self::admit).
///
/// ```
/// use turbomcp_openapi::{ApiResponse, CallError, Interceptor, Next, PreparedCall};
///
/// struct NoDeletes;
///
/// impl Interceptor for NoDeletes {
///     async fn intercept(&self, call: PreparedCall, next: Next<'_>) -> Result<ApiResponse, CallError> {
///         if call.request().method == "DELETE" {
///             return Err(CallError::denied("deleting is not allowed here"));
///         }
///         next.run(call).await
///     }
/// }
/// ```
pub trait Interceptor: Send + Sync + 'static {
    /// Runs the call, usually through [`Next::run`], which is all that it does by default.
    fn intercept(
        &self,
        call: PreparedCall,
        next: Next<'_>,
    ) -> impl Future<Output = Result<ApiResponse, CallError>> + Send {
        next.run(call)
    }

    /// Says whether this caller may run the operation at all. All interceptors are asked before the
    /// arguments are looked at, and before any file that they name is read.
    ///
    /// # Errors
    ///
    /// Usually [`CallError::denied`]. It ends the call.
    fn admit(
        &self,
        operation: &ExtractedOperation,
        context: &CallContext,
    ) -> Result<(), CallError> {
        let _ = (operation, context);
        Ok(())
    }
}

/// Outermost first.
pub(crate) type Interceptors = Vec<Arc<dyn DynInterceptor>>;

/// All the interceptors of one API's calls.
#[derive(Clone, Copy)]
pub(super) struct Chain<'a> {
    pub of_handler: &'a [Arc<dyn DynInterceptor>],
    pub of_api: &'a [Arc<dyn DynInterceptor>],
}

impl<'a> Chain<'a> {
    fn iter(self) -> impl Iterator<Item = &'a Arc<dyn DynInterceptor>> {
        self.of_handler.iter().chain(self.of_api)
    }

    pub fn is_empty(self) -> bool {
        self.iter().next().is_none()
    }

    /// Asks each interceptor whether this caller may run the operation at all.
    pub fn admit(
        self,
        operation: &ExtractedOperation,
        context: &CallContext,
    ) -> Result<(), CallError> {
        self.iter().try_for_each(|one| one.admit(operation, context))
    }

    /// The same for the other operations that the request of `call` may reach.
    pub fn admit_reached(self, call: &PreparedCall) -> Result<(), CallError> {
        reach::admit_reached(call, &|other| self.admit(other, &call.context))
    }
}

/// Checks that an approved call may still be sent, after the time that its question took.
pub(super) trait Recheck: Sync {
    fn recheck<'a>(
        &'a self,
        call: &'a PreparedCall,
        waited: Duration,
    ) -> BoxFuture<'a, Result<(), CallError>>;
}

/// The interceptors that remain, then the approval if the call needs one, and then the API.
#[derive(Clone, Copy)]
pub struct Next<'a> {
    chain: Chain<'a>,
    /// How many interceptors the call has passed.
    passed: usize,
    pub(super) reservation: &'a Reservation,
    recheck: Option<&'a dyn Recheck>,
}

impl<'a> Next<'a> {
    pub(super) fn new(chain: Chain<'a>, reservation: &'a Reservation) -> Self {
        Self { chain, passed: 0, reservation, recheck: None }
    }

    pub(super) fn with_recheck(self, recheck: &'a dyn Recheck) -> Self {
        Self { recheck: Some(recheck), ..self }
    }
}

impl Next<'_> {
    /// Sends the call on. Pages, retries and redirects happen inside, and the timeout starts here.
    ///
    /// # Errors
    ///
    /// A later interceptor's error, an approval that was not given, or a request that brought no
    /// response. Any HTTP status is a response.
    pub async fn run(self, call: PreparedCall) -> Result<ApiResponse, CallError> {
        if let Some(interceptor) = self.chain.iter().nth(self.passed) {
            return interceptor.intercept(call, Self { passed: self.passed + 1, ..self }).await;
        }
        // Boxed, or the future of every interceptor would be as large as theirs.
        let _permit = match call.needs_approval() {
            true => Box::pin(self.approve(&call)).await?,
            false => None,
        };
        let admit = |other: &ExtractedOperation| self.chain.admit(other, &call.context);
        Box::pin(execute(&call, &admit, self.reservation)).await
    }

    async fn approve(self, call: &PreparedCall) -> Result<Option<OwnedSemaphorePermit>, CallError> {
        let asked = Instant::now();
        let permit = approve_call(call, self.reservation).await?;
        if let Some(check) = self.recheck {
            check.recheck(call, asked.elapsed()).await?;
        }
        Ok(permit)
    }
}

impl fmt::Debug for Next<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").finish_non_exhaustive()
    }
}

dyn_trait! {
    pub(crate) trait DynInterceptor: Interceptor {
        async fn intercept(call: PreparedCall, next: Next<'a>) -> Result<ApiResponse, CallError>;
        fn admit(operation: &ExtractedOperation, context: &CallContext) -> Result<(), CallError>;
    }
}
