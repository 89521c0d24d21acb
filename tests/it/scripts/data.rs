//! A script changes no data on its way, and is told when it has only a part.

use serde_json::json;
use turbomcp_openapi::{CallContext, CallError, OpenApiProvider, Reply};

use super::{assert_says, failure, handler, read, scripts, success, value, write};
use crate::recording_api::{Answer, RecordingApi};

async fn answering(json: &str) -> RecordingApi {
    RecordingApi::start([Answer::typed("application/json", json)]).await
}

#[tokio::test]
async fn a_record_goes_back_with_the_numbers_and_strings_that_it_had() {
    let record = r#"{"id":9007199254740993,"id_str":"9007199254740993","ids":[-100000000000000000000001],"text":"12345678901234567890","price":0.12345678901234567891,"far":1e18,"tiny":1e-400,"plain":0.5}"#;
    let api = answering(record).await;
    let code = "await call('createPet', {body: {...await call('listPets')}})";
    write(&handler(&api), code).await.unwrap();
    assert_eq!(api.requests()[1].text(), record);
}

#[tokio::test]
async fn a_long_decimal_computes_compares_and_prints() {
    let api = answering("[0.50000000000000000001,0.50000000000000000001]").await;
    let code = "const [a, b] = await call('listPets'); return [a + 1, a === b, a < 1, `${a}`, a]";
    let reply = read(&handler(&api), code).await.unwrap();
    let wanted = r#"[1.5,true,true,"0.50000000000000000001",0.50000000000000000001]"#;
    assert_eq!(reply.text(), Some(wanted));
}

#[tokio::test]
async fn digits_that_came_both_ways_under_one_name_are_not_guessed() {
    let api = answering(r#"[{"v":9007199254740993},{"v":"9007199254740993"}]"#).await;
    let code = |value| {
        format!(
            "const [{{v}}] = await call('listPets'); await call('createPet', {{body: {{v: {value}}}}})"
        )
    };
    assert_says(&failure(write(&handler(&api), &code("v")).await), &["both", "BigInt", "No write"]);
    for (given, sent) in
        [("BigInt(v)", "9007199254740993"), ("new String(v)", r#""9007199254740993""#)]
    {
        write(&handler(&api), &code(given)).await.unwrap();
        assert_eq!(api.requests().last().unwrap().text(), format!(r#"{{"v":{sent}}}"#));
    }
}

#[tokio::test]
async fn digits_that_came_both_ways_are_sent_under_a_new_name_only_by_a_schema() {
    let api = answering(r#"{"id":1234567890123456789,"id_str":"1234567890123456789"}"#).await;
    let run = async |code: &str| {
        write(&handler(&api), &format!("const r = await call('listPets'); {code}")).await
    };
    for body in ["{k: r.id}", "{k: [r.id_str]}"] {
        let refusal = failure(run(&format!("await call('createPet', {{body: {body}}})")).await);
        assert_says(&refusal, &["both", "BigInt"]);
    }
    assert!(api.requests().iter().all(|request| request.method == "GET"));
    run("await call('listPets', {page: r.id})").await.unwrap();
    assert_eq!(api.targets().pop().unwrap(), "/pets?page=1234567890123456789");
    let chosen = run("return JSON.stringify([BigInt(r.id), new String(r.id)])").await.unwrap();
    assert_eq!(chosen.text(), Some(r#"[1234567890123456789,"1234567890123456789"]"#));
    copy(&api, "application/json", "{counts: [data.id_str], coded: data.id}").await.unwrap();
    let wanted = r#"{"counts":[1234567890123456789],"coded":"1234567890123456789"}"#;
    assert_eq!(api.requests().pop().unwrap().text(), wanted);
}

#[tokio::test]
async fn json_that_a_script_writes_and_parses_keeps_its_numbers() {
    let record = r#"{"id":1234567890123456789,"id_str":"1234567890123456789","price":0.1234567890123456789012}"#;
    let api = answering(record).await;
    let literal = format!("JSON.parse('{record}')");
    for body in ["JSON.stringify(r)", "JSON.parse(JSON.stringify(r, null, 2))", &literal] {
        let code =
            format!("const r = await call('listPets'); await call('createPet', {{body: {body}}})");
        write(&handler(&api), &code).await.unwrap();
        assert_eq!(api.requests().pop().unwrap().text(), record, "{body}");
    }
    let code = "const twice = (_, it) => typeof it === 'number' ? 2 * it : it;
                return [JSON.parse('[1, 9007199254740993]', twice).join(), JSON.stringify([1], twice),
                        JSON.stringify({a: 1, b: 2}, ['b']), typeof JSON.stringify(undefined),
                        typeof JSON.parse(JSON.stringify(1e16))]";
    let wanted = json!(["2,9007199254740993", "[2]", r#"{"b":2}"#, "undefined", "number"]);
    assert_eq!(value(&handler(&api), code).await, wanted);
}

#[tokio::test]
async fn no_argument_is_dropped_or_rounded_on_its_way_to_json() {
    let api = RecordingApi::start([]).await;
    let send = async |value| {
        write(&handler(&api), &format!("await call('createPet', {{body: {{v: {value}}}}})")).await
    };
    for value in ["() => 1", "/a/", "Symbol()", "12345678901234567890123"] {
        assert_says(&failure(send(value).await), &["`v`", "not sent"]);
    }
    send("[new Map([['a', 1]]).keys(), Int16Array.of(-1), 10n ** 30n]").await.unwrap();
    assert_eq!(api.requests()[0].text(), format!(r#"{{"v":[["a"],[-1],1{}]}}"#, "0".repeat(30)));
}

#[tokio::test]
async fn call_throws_when_a_later_page_fails_and_request_gives_the_part() {
    let api = RecordingApi::answering(|request| match request.target.as_str() {
        "/pets" => Answer::json(&json!([1])).with_header("Link", "</pets?page=2>; rel=\"next\""),
        _ => Answer::status(400),
    })
    .await;
    let thrown = failure(read(&handler(&api), "await call('listPets', {_pages: 5})").await);
    assert_says(&thrown, &["page 2 failed", "`request`"]);
    let code =
        "const {body, complete} = await request('listPets', {_pages: 5}); return [body, complete]";
    assert_eq!(value(&handler(&api), code).await, json!([[1], false]));
    assert_eq!(value(&handler(&api), "await call('listPets')").await, json!([1]));
}

#[tokio::test]
async fn the_result_has_the_notes_of_the_calls_and_warnings_come_first() {
    let api = RecordingApi::answering(|request| match request.target.as_str() {
        "/pets" => Answer::typed("text/csv", *b"Zo\xeb").with_header("Warning", "299 - partial"),
        target => Answer::status(200).with_header("Location", target),
    })
    .await;
    let code = "for (let id = 0; id < 10; id++) await call('getPet', {id}); await call('listPets'); return 1";
    let told = success(read(&handler(&api), code).await);
    assert_says(
        &told,
        &["Warning: 299 - partial", "not valid", "Location: /pets/0", "not shown: 5."],
    );
}

/// Downloads `data`, and uploads `body` in this media type.
async fn copy(api: &RecordingApi, media_type: &str, body: &str) -> Result<Reply, CallError> {
    let fields = json!({"file": {"type": "string", "format": "binary"}, "coded": {"type": "string", "format": "byte"}, "counts": {"items": {"type": "integer"}}});
    let schema = if body.starts_with('{') { json!({"properties": fields}) } else { json!({}) };
    let upload = json!({"operationId": "upload", "requestBody": {"content": {media_type: {"schema": schema}}}});
    let paths = json!({"/x": {"get": {"operationId": "download"}, "put": upload}});
    let document =
        json!({"openapi": "3.0.3", "info": {"title": "T", "version": "1"}, "paths": paths});
    let provider = OpenApiProvider::from_string(&document.to_string()).unwrap();
    let provider = provider.with_base_url(&api.origin()).unwrap().with_allowed_host(&api.host());
    let code =
        format!("const data = await call('download'); await call('upload', {{body: {body}}})");
    let handler = provider.unwrap().into_handler().with_scripts(scripts());
    let arguments = json!({"code": code, "operations": ["upload"]});
    handler.call_with("run_write_script", arguments, &CallContext::new()).await
}

#[tokio::test]
async fn bytes_stay_bytes_wherever_a_file_goes() {
    const FILE: &[u8] = b"\xff\x00\xfe";
    const MULTIPART: &str = "multipart/form-data";
    let api = RecordingApi::start([Answer::typed("image/png", FILE)]).await;
    let last = || api.requests().pop().unwrap().body;
    for body in ["data", "data.buffer", "({base64: data})"] {
        copy(&api, "application/octet-stream", body).await.unwrap();
        assert_eq!(last(), FILE, "{body}");
    }
    for (media_type, body, wanted) in [
        (MULTIPART, "{file: data}", FILE),
        (MULTIPART, "{undeclared: [data]}", FILE),
        (MULTIPART, "{file: {filename: 'a', base64: data}}", FILE),
        (MULTIPART, "{coded: data}", b"/wD+"),
        ("application/json", "{coded: data}", br#"{"coded":"/wD+"}"#),
    ] {
        copy(&api, media_type, body).await.unwrap();
        assert!(last().windows(wanted.len()).any(|part| part == wanted), "{body}");
    }
    assert_says(&failure(copy(&api, "text/plain", "data").await), &["not UTF-8"]);
    assert_says(&failure(copy(&api, MULTIPART, "{file: {text: data}}").await), &["`base64`"]);
}

#[tokio::test]
async fn a_file_of_text_keeps_its_byte_order_mark() {
    const FILE: &str = "\u{feff}a,b";
    let api = RecordingApi::start([Answer::typed("application/octet-stream", FILE)]).await;
    for media_type in ["application/octet-stream", "text/csv"] {
        copy(&api, media_type, "data").await.unwrap();
        assert_eq!(api.requests().pop().unwrap().body, FILE.as_bytes());
    }
}

#[tokio::test]
async fn two_attributes_with_one_local_name_both_arrive() {
    let xml = r#"<a xml:id="second" id="first"/>"#;
    let api = RecordingApi::start([Answer::typed("application/xml", xml)]).await;
    let wanted = json!({"a": {"@id": "first", "@xml:id": "second"}});
    assert_eq!(value(&handler(&api), "await call('listPets')").await, wanted);
}

#[tokio::test]
async fn a_failure_is_called_what_it_is() {
    let handler = handler(&RecordingApi::start([]).await);
    assert_says(&failure(read(&handler, "await Promise.reject(null)").await), &["threw null"]);
    let code = "new TextDecoder().decode(Uint8Array.of(195), {stream: true})";
    assert_says(&failure(read(&handler, code).await), &["does not stream"]);
}
