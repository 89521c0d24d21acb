//! Adds the script tools to a handler, as the settings ask.

use turbomcp_openapi::{OpenApiHandler, scripts::Scripts};

use super::{
    failure::{Failure, Result},
    settings::Plan,
};

pub fn add(handler: OpenApiHandler, plan: &Plan) -> Result<OpenApiHandler> {
    let settings = &plan.shared;
    if !settings.scripts {
        return match settings.script_timeout {
            Some(_) => Err(Failure::usage("--script-timeout does nothing without --scripts")),
            None => Ok(handler),
        };
    }
    let mut scripts = Scripts::in_this_program().map_err(|error| {
        Failure::work(format!("--scripts: cannot find this program's own file: {error}"))
    })?;
    if plan.apis.iter().all(|api| api.settings.read_only) {
        scripts = scripts.read_only();
    }
    Ok(handler.with_scripts(match settings.script_timeout {
        Some(seconds) => scripts.with_timeout(seconds.0),
        None => scripts,
    }))
}
