//! The one path of every call of an operation: admit, prepare, intercept, ask, execute, render.

use std::sync::Arc;

use serde_json::Value;

use super::{
    CallContext, DRY_RUN, Interceptors, Next, Target, Via,
    edit::{Editing, arguments_beside_edit},
    intercept::Chain,
    observe::Observation,
    prepare::prepare,
    preview::dry_run,
    until::repeat_until,
};
use crate::{
    CallError,
    base::blocking,
    edit::EDIT,
    files::{SAVE, Save},
    net::Reservation,
    reply::{
        ApiResponse, Note, Reply,
        render::{Form, Rendering},
    },
    until::UNTIL,
};

/// A call outside any handler.
pub(crate) async fn call_alone(
    target: Target,
    interceptors: &Interceptors,
    arguments: Value,
) -> Result<Reply, CallError> {
    let (chain, context) = (Chain { of_handler: &[], of_api: interceptors }, CallContext::new());
    let observation = Observation::start(&[], Via::Tool, &context);
    Admitted::new(target, arguments, chain, &observation).await?.reply(Form::Tool).await
}

/// A call that every interceptor has admitted.
pub(crate) struct Admitted<'a> {
    target: Target,
    arguments: Value,
    chain: Chain<'a>,
    observation: &'a Observation<'a>,
}

impl<'a> Admitted<'a> {
    pub(super) async fn new(
        target: Target,
        arguments: Value,
        chain: Chain<'a>,
        observation: &'a Observation<'a>,
    ) -> Result<Self, CallError> {
        observation.target.get_or_init(|| target.clone());
        if let Err(refusal) = chain.admit(target.operation(), observation.context) {
            target.workers().discard(arguments).await;
            return Err(refusal);
        }
        Ok(Self { target, arguments, chain, observation })
    }

    /// The response as data, whatever its status.
    pub async fn response(self) -> Result<ApiResponse, CallError> {
        // A caller that passes the body on keeps its reservation until it has done so.
        let callers = self.observation.context.extension::<Arc<Reservation>>();
        let own = self.target.reservation();
        let (response, _) = self.run(Form::Tool, callers.map_or(&own, Arc::as_ref)).await?;
        Ok(response.without_decoding())
    }

    /// The response as a model gets it. A status of 400 or more is an error.
    pub async fn reply(self, form: Form) -> Result<Reply, CallError> {
        let (reservation, target) = (self.target.reservation(), self.target.clone());
        let (response, mut rendering) = self.run(form, &reservation).await?;
        rendering.brief = target.brief(response.body.len());
        rendering.finish(target.operation(), response, reservation, target.workers()).await
    }

    /// Changes the arguments, which have not been looked at yet.
    pub async fn map_arguments(
        mut self,
        change: impl FnOnce(&Target, Value) -> Result<Value, CallError> + Send + 'static,
    ) -> Result<Self, CallError> {
        let weight = blocking::weight(&self.arguments);
        let (target, arguments) = (self.target.clone(), self.arguments.take());
        let change = move || change(&target, arguments);
        self.arguments = self.target.workers().run(weight, change).await?;
        Ok(self)
    }

    async fn run(
        self,
        form: Form,
        reservation: &Reservation,
    ) -> Result<(ApiResponse, Rendering), CallError> {
        let Self { target, arguments, chain, observation } = self;
        let Observation { context, observers, .. } = *observation;
        let (given, workers) =
            (arguments_beside_edit(&target, &arguments), target.workers().clone());
        let (mut call, remarks) =
            prepare(target, arguments, context, !chain.is_empty(), reservation).await?;
        call.form = form;
        if !observers.is_empty() {
            observation.effect.get_or_init(|| call.worst_effect());
        }
        chain.admit_reached(&call)?;
        let mut rendering = call.rendering();
        let save = call.controls.get(&SAVE).map(|name| Save::new(name, &rendering)).transpose()?;
        let next = Next::new(chain, reservation);
        let result = match (call.controls.get(&EDIT).cloned(), call.controls.get(&UNTIL).cloned()) {
            (Some(steps), _) => {
                Box::pin(Editing { steps, given, chain, observers }.run(call, next)).await
            }
            _ if call.controls.is_on(&DRY_RUN) => Ok(Box::pin(dry_run(call)).await),
            (_, Some(condition)) => Box::pin(repeat_until(call, condition, next, observers)).await,
            (None, None) => next.run(call).await,
        };
        let mut response = result.map_err(|mut failure| {
            failure.message.extend(remarks.iter().flat_map(|remark| ["\n", remark]));
            failure
        })?;
        response.notes.splice(..0, remarks.into_iter().map(Note::Argument));
        if let Some(save) = save.filter(|_| Save::takes(&mut response)) {
            let bytes = response.body.len().max(blocking::ALWAYS);
            response = workers.run(bytes, move || save.write(response)).await?;
            // The receipt is given as it is.
            (rendering.fields, rendering.budget) = (Vec::new(), None);
        }
        Ok((response, rendering))
    }
}
