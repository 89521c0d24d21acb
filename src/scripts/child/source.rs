//! Wraps a script's code in an async function, and checks that it parses.

use std::thread;

use rquickjs::{Context, Ctx, FromJs, Result, Runtime, Value, context::EvalOptions};

use crate::scripts::limits;

pub const STACK_BYTES: usize = 4 << 20;
/// Well above the engine's own limit, which it checks only now and then.
pub const THREAD_STACK_BYTES: usize = 4 * STACK_BYTES;

pub fn new_context() -> Result<Context> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(limits::MEMORY_BYTES);
    runtime.set_max_stack_size(STACK_BYTES);
    Context::full(&runtime)
}

/// The ways to wrap the code in an async function. The first that parses is used. If the code is
/// one expression, such as a function, it returns its value. The code starts on line 1, so that
/// errors have its own line numbers.
pub fn wrappings(code: &str) -> (impl Iterator<Item = String>, String) {
    let code = without_fence(code);
    let code = code.strip_prefix("export default ").unwrap_or(code);
    let expressions = [Some(code.trim_end().trim_end_matches(';')), before_last_comments(code)];
    let expressions = expressions.into_iter().flatten().map(|it| format!("({it}\n)"));
    let bodies = expressions.chain(returning_last_line(code).map(|it| format!("{{{it}\n}}")));
    (bodies.map(|body| format!("(async () => {body})")), format!("(async () => {{{code}\n}})"))
}

pub fn evaluate<'js, T: FromJs<'js>>(ctx: &Ctx<'js>, source: String) -> Result<T> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some("script".to_owned()));
    ctx.eval_with_options(source, options)
}

/// Parses the code in this process, and runs none of it. The error begins with the line.
pub fn check_syntax(code: &str) -> std::result::Result<(), String> {
    let check = || new_context().map(|context| context.with(|ctx| syntax_error(&ctx, code)));
    let found = thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(THREAD_STACK_BYTES);
        builder.spawn_scoped(scope, check).ok()?.join().ok()?.ok()
    });
    match found.ok_or("the JavaScript engine did not start")? {
        // What the code leaves open is noticed only after its last line.
        Some((line, message)) => {
            Err(format!("line {}: {message}", line.clamp(1, code.lines().count().max(1))))
        }
        None => Ok(()),
    }
}

/// The line and the error of the wrapping that parses furthest, unless one parses.
fn syntax_error(ctx: &Ctx<'_>, code: &str) -> Option<(usize, String)> {
    let (guesses, plain) = wrappings(code);
    let errors = guesses.chain([plain]).map(|source| {
        // All of a program is parsed before its first statement runs, and this one ends it.
        evaluate::<Value>(ctx, format!("throw 0; {source}")).err()?;
        let error = ctx.catch().into_exception()?;
        let stack = error.stack().unwrap_or_default();
        let line = stack.split("script:").nth(1).and_then(|it| it.split([':', '\n']).next());
        let message = format!("syntax error: {}", error.message().unwrap_or_default());
        Some((line.and_then(|line| line.parse().ok()).unwrap_or(1), message))
    });
    errors.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(|(line, _)| *line)
}

/// What a Markdown fence holds, with the same line numbers.
fn without_fence(code: &str) -> &str {
    let inner = code.trim_end().strip_prefix("```").and_then(|it| it.strip_suffix("```"));
    inner.and_then(|it| it.get(it.find('\n')?..)).unwrap_or(code)
}

/// The code before its last semicolon, if only comments follow that.
fn before_last_comments(code: &str) -> Option<&str> {
    let (before, after) = code.rsplit_once(';')?;
    after.lines().map(str::trim).all(|it| it.is_empty() || it.starts_with("//")).then_some(before)
}

/// Models end with an expression, as in a console. If it is `main();`, the script would otherwise
/// end before its calls.
fn returning_last_line(code: &str) -> Option<String> {
    let (before, last) = code.trim_end().rsplit_once('\n')?;
    let last = before_last_comments(last).unwrap_or(last).trim_start();
    let declares = ["function", "async function", "class "].iter().any(|it| last.starts_with(it));
    let is_statement = before.trim_end().ends_with(['}', ';']);
    // The engine records the line of an expression statement, but not that of a `return`.
    (is_statement && !declares).then(|| format!("{before}\n{{0; return ({last}\n)}}"))
}
