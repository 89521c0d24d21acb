//! Finds the operations that a saved tool names.

use crate::{ExtractedOperation, OpenApiError, OpenApiHandler, Result, base::text::nearest};

/// Every operation that a saved tool may name.
pub fn callable(handler: &OpenApiHandler) -> impl Iterator<Item = &ExtractedOperation> {
    handler.services().flat_map(|api| &api.catalog.exposed)
}

/// One operation for each name, or `None` if one of them writes to a read-only API.
pub fn find<'a>(
    handler: &'a OpenApiHandler,
    names: &[String],
) -> Result<Option<Vec<&'a ExtractedOperation>>> {
    let each = names.iter().enumerate().map(|(position, name)| {
        find_one(handler, name)
            .map_err(|reason| OpenApiError::invalid(&format!("operations[{position}]"), reason))
    });
    Ok(each.collect::<Result<Vec<_>>>()?.into_iter().collect())
}

fn find_one<'a>(
    handler: &'a OpenApiHandler,
    name: &str,
) -> Result<Option<&'a ExtractedOperation>, String> {
    let skipped = handler.services().flat_map(|api| &api.catalog.skipped);
    // Those that are left out count too, so that a filter never changes what a name means.
    let all = callable(handler).map(|it| (it, true)).chain(skipped.map(|it| (it, false)));
    let (named, others): (Vec<_>, Vec<_>) = all
        .filter(|(it, _)| it.name() == name || it.is_also_named(name))
        .partition(|(it, _)| it.name() == name);
    match if named.is_empty() { others.as_slice() } else { named.as_slice() } {
        [(operation, true)] => Ok(Some(operation)),
        [(operation, false)] if operation.is_barred_by_read_only() => Ok(None),
        [(operation, _)] if operation.is_filtered_out() => Err(format!(
            "a filter leaves `{name}` out, for saved tools too, and no route brings it back; add it \
             to `operation`, `tag` or `include`, or take it out of `exclude`"
        )),
        [_] => Err(format!(
            "a route or the lock leaves `{name}` out; let it through (a route with \
             `as = \"internal\"` keeps it for saved tools alone), or update the lock"
        )),
        [] => {
            let near = nearest(name, callable(handler).map(ExtractedOperation::name));
            let advice = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            Err(format!("no operation is named `{name}`{advice}"))
        }
        [(one, _), (other, _), ..] => {
            Err(format!("`{name}` may be `{}` or `{}`; name one", one.name(), other.name()))
        }
    }
}
