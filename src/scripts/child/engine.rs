//! Runs a script in QuickJS. `globals.js` gives it its functions, and this file their event loop.

use std::{borrow::Cow, cell::RefCell, rc::Rc, sync::mpsc::Receiver, time::Duration};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use encoding_rs::Encoding;
use rquickjs::{Ctx, Exception, Function, IntoJs, Object, Result, TypedArray, Value};

use super::{
    end, fail,
    numbers::{InDoubt, LargeIntegers},
    send, source,
};
use crate::{
    reply::xml,
    scripts::{
        binary::BYTES,
        limits,
        protocol::{Answer, Format, Frame, Message},
    },
};

/// The loop has no end of its own: the server kills a child whose script has ended.
pub fn run(inbox: Receiver<Frame>) {
    let context = source::new_context();
    let ran = context.and_then(|context| context.with(|ctx| Engine::new(ctx)?.run(&inbox)));
    if let Err(error) = ran {
        fail(&format!("the engine did not start: {error}"));
    }
}

struct Engine<'js> {
    ctx: Ctx<'js>,
    integers: Rc<RefCell<LargeIntegers>>,
    /// These five are what `globals.js` returns.
    start: Function<'js>,
    step: Function<'js>,
    parse: Function<'js>,
    settle: Function<'js>,
    fail: Function<'js>,
}

impl<'js> Engine<'js> {
    fn new(ctx: Ctx<'js>) -> Result<Self> {
        let host = Object::new(ctx.clone())?;
        host.set("callsAtOnce", limits::CALLS_AT_ONCE)?;
        host.set("logBytes", limits::LOG_BYTES)?;
        host.set("messageBytes", limits::MESSAGE_BYTES)?;
        host.set("memoryBytes", limits::MEMORY_BYTES)?;
        host.set("bytesKey", BYTES)?;
        let integers = Rc::<RefCell<LargeIntegers>>::default();
        add_number_functions(&host, &integers)?;
        host.set("send", Function::new(ctx.clone(), send_message)?)?;
        host.set("sendBytes", Function::new(ctx.clone(), send_bytes)?)?;
        host.set("encode", Function::new(ctx.clone(), encode)?)?;
        host.set("decode", Function::new(ctx.clone(), decode)?)?;
        let install: Function = ctx.eval(include_str!("globals.js"))?;
        let hooks: Object = install.call((host,))?;
        let (start, step) = (hooks.get("start")?, hooks.get("step")?);
        let (parse, settle) = (hooks.get("parse")?, hooks.get("settle")?);
        Ok(Self { ctx, integers, start, step, parse, settle, fail: hooks.get("fail")? })
    }

    fn run(&self, inbox: &Receiver<Frame>) -> Result<()> {
        let Ok(Frame { head: input, payload: code }) = inbox.recv() else { return Ok(()) };
        let [code, input] = [&code, &input].map(|text| String::from_utf8_lossy(text));
        let Err(error) = self.serve(&code, &input, inbox) else { return Ok(()) };
        // Formatting an error takes memory too.
        if !error.is_exception() || self.fail.call::<_, ()>((self.ctx.catch(),)).is_err() {
            end(&Message::OutOfMemory, "");
        }
        Ok(())
    }

    fn serve(&self, code: &str, input: &str, inbox: &Receiver<Frame>) -> Result<()> {
        let input = (!input.is_empty()).then(|| self.parse_json(input)).transpose()?;
        self.start.call::<_, ()>((self.compile(code)?, input))?;
        loop {
            if let Err(job) = self.ctx.drain_jobs() {
                return Err(self.ctx.throw(job.into_value(&self.ctx)?));
            }
            let milliseconds: f64 = self.step.call(())?;
            let wait = Duration::try_from_secs_f64(milliseconds / 1e3).unwrap_or(Duration::MAX);
            if let Ok(frame) = inbox.recv_timeout(wait) {
                self.deliver(frame)?;
            }
        }
    }

    /// An async function that runs the code.
    fn compile(&self, code: &str) -> Result<Function<'js>> {
        let (guesses, plain) = source::wrappings(code);
        for guess in guesses {
            match source::evaluate(&self.ctx, guess) {
                Ok(function) => return Ok(function),
                Err(_) => drop(self.ctx.catch()),
            }
        }
        source::evaluate(&self.ctx, plain)
    }

    fn deliver(&self, Frame { head, payload }: Frame) -> Result<()> {
        let Answer { format, .. } = serde_json::from_slice(&head).unwrap_or_default();
        let body = self.body(format, payload)?;
        self.settle.call((self.ctx.json_parse(head)?, body))
    }

    fn body(&self, format: Format, bytes: Vec<u8>) -> Result<Value<'js>> {
        let text = match format {
            Format::Empty => return Ok(Value::new_null(self.ctx.clone())),
            Format::Binary => {
                return Ok(TypedArray::new_copy(self.ctx.clone(), bytes)?.into_value());
            }
            _ => String::from_utf8_lossy(&bytes),
        };
        let json = match format {
            // Checked here, since the engine's failure could also be one of memory.
            Format::Json if serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok() => {
                return self.parse_json(&text);
            }
            Format::Xml => xml::to_value(&text).map(|value| value.to_string()),
            _ => None,
        };
        json.map_or_else(|| text.as_ref().into_js(&self.ctx), |json| self.parse_json(&json))
    }

    fn parse_json(&self, json: &str) -> Result<Value<'js>> {
        let (json, long) = self.integers.borrow_mut().quote(json.as_bytes());
        if long.is_empty() {
            return self.ctx.json_parse(json);
        }
        self.parse.call((String::from_utf8_lossy(&json).as_ref(), Vec::from_iter(long)))
    }
}

fn add_number_functions<'js>(
    host: &Object<'js>,
    integers: &Rc<RefCell<LargeIntegers>>,
) -> Result<()> {
    for (name, in_doubt) in
        [("unquoteArguments", InDoubt::Mark), ("unquoteResult", InDoubt::KeepString)]
    {
        let seen = Rc::clone(integers);
        let unquote = move |json: String| {
            String::from_utf8_lossy(&seen.borrow().unquote(json.as_bytes(), in_doubt)).into_owned()
        };
        host.set(name, Function::new(host.ctx().clone(), unquote)?)?;
    }
    let seen = Rc::clone(integers);
    // Gives the long decimals, or nothing if floats hold all the numbers.
    let scan = move |json: String| {
        let (quoted, long) = seen.borrow_mut().quote(json.as_bytes());
        let needs_digits = matches!(quoted, Cow::Owned(_)) || !long.is_empty();
        needs_digits.then(|| long.into_iter().map(str::to_owned).collect::<Vec<_>>())
    };
    host.set("scan", Function::new(host.ctx().clone(), scan)?)
}

/// False if the payload is too large, and was not sent.
fn send_message(head: String, payload: rquickjs::String<'_>) -> Result<bool> {
    let payload = payload.to_cstring()?;
    let fits = payload.len() <= limits::MESSAGE_BYTES;
    if fits {
        send(head.as_bytes(), payload.as_bytes());
    }
    Ok(fits)
}

/// Takes the bytes as base64, as [`decode`] does. The caller has checked their size.
fn send_bytes(head: String, base64: String) -> bool {
    send(head.as_bytes(), &STANDARD.decode(base64).unwrap_or_default());
    true
}

fn encode(ctx: Ctx<'_>, text: String) -> Result<TypedArray<'_, u8>> {
    TypedArray::new_copy(ctx, text)
}

/// Takes the bytes as base64, since reading a script's buffer in place would need `unsafe`.
fn decode(ctx: Ctx<'_>, base64: String, label: String, is_fatal: bool) -> Result<String> {
    let encoding = Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| Exception::throw_range(&ctx, "TextDecoder knows no such encoding"))?;
    let bytes = STANDARD.decode(base64).unwrap_or_default();
    match encoding.decode_with_bom_removal(&bytes) {
        (_, true) if is_fatal => Err(Exception::throw_type(&ctx, "the bytes are not valid text")),
        (text, _) => Ok(text.into_owned()),
    }
}
