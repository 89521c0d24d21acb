// Gives a script its global functions, and returns the hooks of the event loop in engine.rs.
// A script can tamper with all of this, and harms only itself: the server checks every message.
(host) => {
  const unsent = [];
  const running = new Map();
  const timers = [];
  let lastId = 0;
  let logCapacity = host.logBytes;
  let unlogged = 0;
  let hasEnded = false;

  const { parse: nativeParse, stringify: nativeStringify } = JSON;
  const send = (head, payload = "") => host.send(nativeStringify(head), payload.toWellFormed());
  const tooLarge = (what) => `${what} more than ${host.messageBytes >> 20} MiB as JSON`;

  // A number with more digits than a float has. It computes as the nearest one, and keeps them.
  class LongNumber extends Number {
    #digits;
    constructor(digits) {
      super(digits);
      this.#digits = digits;
    }
    toString(radix = 10) {
      return radix === 10 ? this.#digits : super.toString(radix);
    }
    toJSON() {
      return JSON.rawJSON(this.#digits);
    }
  }

  // One object for the same digits, so that `===` holds between them.
  const longNumbers = new Map();
  const parse = (json, long, reviver) => {
    for (const digits of long) if (!longNumbers.has(digits)) longNumbers.set(digits, new LongNumber(digits));
    return nativeParse(json, function (key, item, context) {
      const { source } = context;
      const isRounded = typeof item === "number" && !Object.is(item, -0) && `${item}` !== source;
      const exact = isRounded && /^-?\d+$/.test(source) ? source : (longNumbers.get(source) ?? item);
      return typeof reviver === "function" ? reviver.call(this, key, exact, context) : exact;
    });
  };

  // A BigInt is a number. With an escape, the host does not take a String's digits for a number's.
  const asChosen = (item) => {
    if (typeof item === "bigint") return JSON.rawJSON(`${item}`);
    if (!(item instanceof String)) return item;
    return JSON.rawJSON(nativeStringify(`${item}`).replace(/^("-?)(\d)/, "$1\\u003$2"));
  };

  // A script's own JSON keeps its numbers as replies and arguments do.
  JSON.parse = (text, reviver) => {
    const json = `${text}`;
    const long = host.scan(json.toWellFormed());
    return long ? parse(json, long, reviver) : nativeParse(json, reviver);
  };
  JSON.stringify = (value, replacer, space) => {
    const replace = function (key, item) {
      return asChosen(typeof replacer === "function" ? replacer.call(this, key, item) : item);
    };
    const json = nativeStringify(value, Array.isArray(replacer) ? replacer : replace, space);
    return json && host.unquoteResult(json).replace(/("-?)\\u003(?=\d)/g, "$1");
  };

  const bytesOf = (data) =>
    ArrayBuffer.isView(data) ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : new Uint8Array(data);

  // JSON.stringify would throw for a BigInt, and write the others as {}.
  const toJson = (value, isArguments) =>
    nativeStringify(value, function (key, item) {
      // An invalid Date has become null by now.
      if (isArguments) checkArgument(key, item === null && this[key] instanceof Date ? NaN : item);
      if (typeof item === "bigint" || item instanceof String) return asChosen(item);
      if (typeof item !== "object" || item === null || Array.isArray(item)) return item;
      if (item instanceof Promise) throw new TypeError("a value is still a Promise; `await` it");
      if (item instanceof Map) return Object.fromEntries(item);
      if (item instanceof Uint8Array || item instanceof ArrayBuffer || item instanceof DataView) {
        const base64 = bytesOf(item).toBase64();
        return isArguments ? { [host.bytesKey]: base64 } : base64;
      }
      if (item[Symbol.iterator]) return [...item];
      return item instanceof Error ? { message: item.message, status: item.status } : item;
    });

  // Left out or sent as null, a value would drop a filter, and a rounded id would name another record.
  const checkArgument = (key, item) => {
    if (typeof item === "function" || typeof item === "symbol" || item instanceof RegExp) {
      throw new TypeError(`\`${key}\` is no data that JSON can hold, so the call was not sent`);
    }
    if (typeof item !== "number" || Number.isSafeInteger(item)) return;
    if (!Number.isFinite(item)) {
      throw new RangeError(`\`${key}\` is not a finite number or a valid date, so the call was not sent`);
    }
    if (Number.isInteger(item) && (Math.abs(item) < 2 ** 64 || +item.toPrecision(15) !== item)) {
      throw new RangeError(
        `\`${key}\` is past 2^53 and may have been rounded, so the call was not sent; give it as a string or a BigInt`,
      );
    }
  };

  const show = (value) => {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return toJson(value);
    } catch {
      return String(value);
    }
  };

  const enqueue = (name, args, throwsOnStatus) => {
    // Made now, so that it has the line of the call.
    const error = new Error();
    return new Promise((resolve, reject) => {
      if (typeof name !== "string") {
        throw new TypeError('give the name of an operation first, as in call("getPet", {id: 7})');
      }
      const json = host.unquoteArguments(toJson(args ?? {}, true) ?? "null");
      const head = { kind: "call", name: name.slice(0, 300).toWellFormed() };
      const post = (id) => send({ ...head, id }, json) || tooLarge("the arguments take");
      unsent.push({ name: head.name, post, throwsOnStatus, error, resolve, reject });
    });
  };

  // `prepare` gives the message's head, and its payload: text or bytes.
  const enqueueFile = (name, file, prepare) => {
    const error = new Error();
    return new Promise((resolve, reject) => {
      if (typeof file !== "string" || file.length > 600) throw new TypeError(`give ${name} a file's name first`);
      const [head, data = ""] = prepare();
      const tooLong = `a file may have at most ${host.messageBytes >> 20} MiB`;
      if (data.length > host.messageBytes) throw new RangeError(tooLong);
      // Copied now, since the script may change the bytes before they are sent.
      const base64 = typeof data === "string" ? null : data.toBase64();
      const post = (id) => {
        const whole = { ...head, id, name: file.toWellFormed() };
        return (base64 === null ? send(whole, data) : host.sendBytes(nativeStringify(whole), base64)) || tooLong;
      };
      unsent.push({ name, post, error, resolve, reject });
    });
  };

  const formats = new Map([
    ...["text", "utf8", "utf-8"].map((name) => [name, "Text"]),
    ["json", "Json"],
    ["bytes", "Binary"],
  ]);
  const readFile = (file, as) =>
    enqueueFile("readFile", file, () => {
      const format = formats.get((typeof as === "object" ? as?.encoding : as) ?? "text");
      if (!format) throw new TypeError('readFile gives text, or with "json" or "bytes" those');
      return [{ kind: "read_file", format }];
    });

  // A file has no schema to decide for digits that came both ways.
  const withNumbers = (json) => {
    const unquoted = host.unquoteResult(json);
    if (unquoted === host.unquoteArguments(json)) return unquoted;
    throw new RangeError("an integer came both as a number and as a string; give BigInt(value) or new String(value)");
  };

  const writeFile = (file, data) =>
    enqueueFile("writeFile", file, () => {
      const isBytes = data instanceof ArrayBuffer || ArrayBuffer.isView(data);
      const content = isBytes ? bytesOf(data) : typeof data === "string" ? data : toJson(data);
      if (content === undefined) throw new TypeError("give writeFile its data: text, bytes or a value for JSON");
      return [{ kind: "write_file" }, isBytes || content === data ? content : withNumbers(content)];
    });

  const settle = ({ id, status, headers, complete, failure }, body) => {
    const { name, throwsOnStatus, error, resolve, reject } = running.get(id);
    running.delete(id);
    if (headers && !throwsOnStatus) return resolve({ status, headers, body, complete });
    if (failure === null) return resolve(body);
    const message = failure.includes(`\`${name}\``) ? failure : `${name}: ${failure}`;
    reject(Object.assign(error, { message }, status && { status, body }));
  };

  const setTimeout = (callback, milliseconds, ...args) => {
    const timer = { id: ++lastId, at: performance.now() + Math.max(+milliseconds || 0, 0), callback, args };
    timers.splice(timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return timer.id;
  };

  const clearTimeout = (id) => {
    const position = timers.findIndex((timer) => timer.id === id);
    if (position >= 0) timers.splice(position, 1);
  };

  const log = (...values) => {
    const whole = values.map(show).join(" ");
    const line = whole.slice(0, Math.max(logCapacity + 1, 0));
    unlogged += characters(whole.slice(line.length)) + (logCapacity < 0 ? 1 : 0);
    if (logCapacity >= 0) send({ kind: "log" }, line);
    logCapacity -= line.length + 1;
  };
  // The server cuts further, and adds to the count of such a mark.
  const cutMark = (count) => (count > 0 ? `…[cut: ${count} more characters]` : "");
  const characters = (text) => text.replace(/[\udc00-\udfff]/g, "").length;
  const endLog = () => {
    // The line break before the mark stands for one of the characters.
    if (unlogged > 1) send({ kind: "log" }, cutMark(unlogged - 1));
    unlogged = 0;
  };

  class TextEncoder {
    encoding = "utf-8";
    encode(text = "") {
      return host.encode(String(text).toWellFormed());
    }
  }

  class TextDecoder {
    constructor(encoding = "utf-8", { fatal = false } = {}) {
      Object.assign(this, { encoding, fatal });
    }
    decode(data = [], { stream = false } = {}) {
      if (stream) throw new TypeError("TextDecoder does not stream here; join the bytes, and decode them once");
      return host.decode(bytesOf(data).toBase64(), String(this.encoding), Boolean(this.fatal));
    }
  }

  const globals = {
    call: (name, args) => enqueue(name, args, true),
    request: (name, args) => enqueue(name, args, false),
    readFile,
    writeFile,
    sleep: (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds)),
    setTimeout,
    clearTimeout,
    console: { log, info: log, warn: log, error: log, debug: log, table: log, dir: log },
    TextEncoder,
    TextDecoder,
  };
  Object.assign(globalThis, globals);

  const finish = (value) => {
    // The model may write the result back, so a large integer is a number again, unless that is in doubt.
    const text = typeof value === "string" ? value : host.unquoteResult(toJson(value) ?? "null");
    endLog();
    if (!send({ kind: "returned", has_value: value !== undefined, unsent: unsent.length }, text)) {
      throw new RangeError(`${tooLarge("the script returned")}; return only the answer`);
    }
    hasEnded = true;
  };

  const fail = (error) => {
    hasEnded = true;
    if (error?.message === "out of memory") return send({ kind: "out_of_memory" });
    if (error === null) {
      // The engine throws null when it has no memory for an error. If it still has none, this throws too.
      new ArrayBuffer(1 << 20);
      error = `it threw null. If its code does not, it reached its limit of ${host.memoryBytes >> 20} MB`;
    }
    const line = Number(/[( ]script:(\d+)/.exec(error?.stack)?.[1]) || null;
    const hint =
      error instanceof ReferenceError
        ? `. Beside standard JavaScript there are only ${Object.keys(globals).join(", ")}, btoa and atob.`
        : "";
    const text = error?.name === "Error" ? String(error.message) : show(error);
    endLog();
    send({ kind: "failed", line }, text.slice(0, 10_000) + cutMark(characters(text.slice(10_000))) + hint);
  };

  const start = (script, input) => {
    if (input) globalThis.input = globals.input = input;
    const run = async () => {
      const value = await script();
      finish(typeof value === "function" ? await value(globals) : value);
    };
    run().catch(fail);
  };

  // Runs once all that can run has run, so a script that has just ended or failed sends no more.
  // Returns the milliseconds for which to wait for an answer.
  const step = () => {
    if (hasEnded) return Infinity;
    while (unsent.length && running.size < host.callsAtOnce) {
      const { post, ...call } = unsent.shift();
      // True, or why it was not sent.
      const outcome = post(++lastId);
      if (outcome !== true) {
        call.reject(Object.assign(call.error, { message: outcome }));
        return 0;
      }
      running.set(lastId, call);
    }
    if (!timers.length && !running.size) throw new Error("it waits for a promise that nothing will settle");
    const wait = (timers[0]?.at ?? Infinity) - performance.now();
    if (wait > 0) return wait;
    const { callback, args } = timers.shift();
    callback(...args);
    return 0;
  };

  return { start, step, parse, settle, fail };
};
