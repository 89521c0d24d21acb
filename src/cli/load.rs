//! Loads a plan's APIs, and joins them in one handler.

use std::collections::HashMap;

use futures_util::future::try_join_all;
use turbomcp_openapi::{
    ExtractedOperation, Mode, OpenApiError, OpenApiHandler, OpenApiProvider, scripts::Scripts,
};

use super::{
    failure::{Failure, Result, settings_error},
    settings::{Api, Plan, secrets},
    terminal::count,
};

pub struct Loaded {
    /// Each API with its prefix, which is empty for a lone API that has none.
    pub apis: Vec<(String, OpenApiProvider)>,
    pub handler: OpenApiHandler,
    /// Whether the config file gives the server a name.
    pub is_named: bool,
    /// Why the handler lacks the saved tools. `check` still reports what the documents hold.
    tools_fault: Option<String>,
}

impl Loaded {
    /// Loads for reading only: the APIs need not be reachable, nor have a base URL.
    pub async fn new(plan: &Plan) -> Result<Self> {
        let loaded = Self::unverified(plan).await?;
        loaded.verify_settings(plan)?;
        Ok(loaded)
    }

    /// Loads for a report, though the settings may not fit the documents.
    pub async fn unverified(plan: &Plan) -> Result<Self> {
        let apis = try_join_all(plan.apis.iter().map(|api| load_one(plan, api))).await?;
        let handler = match apis.as_slice() {
            [(prefix, lone)] if prefix.is_empty() => lone.clone().into_handler(),
            _ => OpenApiHandler::combine(apis.clone(), plan.shared.mode.unwrap_or(Mode::Auto))
                .map_err(Failure::usage)?,
        };
        let (mut handler, mut tools_fault) = (plan.toolkit.add_texts(handler)?, None);
        if let Some(scripts) = scripts(plan)? {
            if plan.shared.scripts {
                handler = handler.with_scripts(scripts.clone());
            }
            match plan.toolkit.add_tools(handler.clone(), &scripts) {
                Ok(with_tools) => handler = with_tools,
                Err(failure) => tools_fault = Some(failure.to_string()),
            }
        }
        Ok(Self { apis, handler, is_named: plan.toolkit.name.is_some(), tools_fault })
    }

    /// Makes it ready for calls.
    pub fn callable(self, plan: &Plan) -> Result<Self> {
        self.verify()?;
        let handler = plan.audit.attach(plan.shared.audit_log.as_deref(), self.handler)?;
        Ok(Self { handler, ..self })
    }

    /// Refuses an API that has no base URL, or one that the guard blocks.
    pub fn verify(&self) -> Result<()> {
        self.apis.iter().try_for_each(|(prefix, api)| {
            api.verify().map_err(|error| of_api(prefix, Failure::usage(reason(&error))))
        })
    }

    /// Refuses a faulty saved tool, filters and rules that match nothing, and pins and filters on a
    /// partial document.
    pub fn verify_settings(&self, plan: &Plan) -> Result<()> {
        if let Some(fault) = &self.tools_fault {
            return Err(Failure::usage(fault));
        }
        for (planned, (prefix, api)) in plan.apis.iter().zip(&self.apis) {
            planned.verify_own_settings(api).map_err(|failure| of_api(prefix, failure))?;
        }
        self.handler.verify_settings().map_err(settings_error)
    }

    /// Warns of duplicate `operationId`s. Their tool names survive a restart only with a lock.
    pub fn warn_of_shared_ids(&self, plan: &Plan) {
        let apis = plan.apis.iter().zip(&self.apis);
        for (_, (_, api)) in apis.filter(|(planned, _)| planned.settings.lock.is_none()) {
            let mut uses = HashMap::new();
            for operation in api.operations().iter().chain(api.skipped()) {
                *uses.entry(&operation.operation_id).or_insert(0) += 1;
            }
            let shares = |id: &Option<String>| id.is_some() && uses.get(&id) > Some(&1);
            let mut sharing = callable(api).filter(|it| shares(&it.operation_id));
            if let Some(first) = sharing.next() {
                tracing::warn!(
                    "{} has {} whose operationId another has too, such as `{}`. Their names follow \
                     the document's order, so after a restart one may mean another operation; keep \
                     them with --lock, or give each its own id with --overlay",
                    api.title(),
                    count(sharing.count() + 1, "operation"),
                    first.name()
                );
            }
        }
    }

    pub fn warn_of_lost_operations(&self) {
        if let lost @ [first, ..] = self.handler.lost_from_locks().as_slice() {
            let lost = count(lost.len(), "operation");
            tracing::warn!("{lost} of the lock cannot be called, such as: {first}. See `check`");
        }
    }

    /// What is exposed, in which mode and for which base URL.
    pub fn summary(&self) -> String {
        let operations = count(self.handler.operations().count(), "operation");
        let apis: Vec<_> = self.apis.iter().map(|(_, api)| destination(api)).collect();
        format!("{operations} in {} mode, for {}", self.handler.mode(), apis.join(" and "))
    }
}

/// How scripts are run, if a model may write them or there are saved tools.
fn scripts(plan: &Plan) -> Result<Option<Scripts>> {
    let settings = &plan.shared;
    if !settings.scripts && !plan.toolkit.has_tools() {
        return match settings.script_timeout {
            Some(_) => Err(Failure::usage("--script-timeout does nothing without --scripts")),
            None => Ok(None),
        };
    }
    let mut scripts = Scripts::in_this_program().map_err(|error| {
        Failure::work(format!("cannot find this program's own file, which runs scripts: {error}"))
    })?;
    if plan.apis.iter().all(|api| api.settings.read_only) {
        scripts = scripts.read_only();
    }
    if let Some(seconds) = settings.script_timeout {
        scripts = scripts.with_timeout(seconds.0);
    }
    Ok(Some(scripts))
}

/// The exposed operations, and the internal ones.
pub fn callable(api: &OpenApiProvider) -> impl Iterator<Item = &ExtractedOperation> {
    api.operations().iter().chain(api.skipped().iter().filter(|it| it.is_internal()))
}

fn destination(api: &OpenApiProvider) -> String {
    let place = api.base_url().map(|url| secrets::redact_url(url.as_str()));
    format!("{} at {}", api.title(), place.as_deref().unwrap_or("each operation's own server"))
}

/// The library's message for why no call can be made, with the flag that fixes it.
pub fn reason(error: &OpenApiError) -> String {
    match error {
        OpenApiError::NoBaseUrl => {
            "the document does not say where the API is; give its address with --base-url".into()
        }
        other => other.to_string(),
    }
}

async fn load_one(plan: &Plan, api: &Api) -> Result<(String, OpenApiProvider)> {
    let mut provider = api.provider().await.map_err(|failure| of_api(&api.prefix, failure))?;
    for given in plan.http.user_credentials(&plan.prefixes())? {
        // The HTTP service refuses a scheme that is not declared, and lists those that are.
        let is_declared = provider.security_schemes().iter().any(|s| s.name == given.scheme);
        if given.prefix == api.prefix && is_declared {
            provider = provider.with_caller_credential(given.scheme).map_err(Failure::usage)?;
        }
    }
    if callable(&provider).next().is_none() {
        let cause = match provider.why_empty() {
            Some(why) => format!("the document has no operations: {why}"),
            None => format!(
                "the settings leave out all of its {}; loosen --include, --exclude, --tag or \
                 --read-only (patterns match the path), or check --operation and --lock",
                count(provider.skipped().len(), "operation")
            ),
        };
        tracing::warn!("nothing of {} is exposed: {cause}", provider.title());
    }
    if let Some(path) = provider.missing_base_path() {
        tracing::warn!(
            "--base-url lacks {path:?}, the base path of {}; it replaces the whole server, so add \
             that path if calls get a 404",
            provider.title()
        );
    }
    Ok((api.prefix.clone(), provider))
}

fn of_api(prefix: &str, failure: Failure) -> Failure {
    if prefix.is_empty() { failure } else { failure.within(format!("[api.{prefix}]")) }
}
