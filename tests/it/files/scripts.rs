//! `readFile` and `writeFile`.

use turbomcp_openapi::{Mode, OpenApiHandler, RouteMapping, RouteRule, scripts::Scripts};

use super::*;

impl Scene {
    async fn run(&self, code: &str) -> Result<String, String> {
        let scripts = Scripts::new(env!("CARGO_BIN_EXE_turbomcp-openapi"));
        let handler = self.provider.clone().into_handler().with_scripts(scripts);
        let arguments = json!({"code": code, "operations": ["add"]});
        let result = handler.call_with("run_write_script", arguments, &CallContext::new()).await;
        result.map(|reply| shown(&reply)).map_err(|error| error.message)
    }
}

#[tokio::test]
async fn text_bytes_and_json_come_back_as_they_were() {
    let scene = Scene::of_json(json!({})).await;
    let json = r#"{"id":9007199254740993,"ratio":0.12345678901234567890123}"#;
    scene.put("a.txt", utf16("\u{feff}Zoë"));
    scene.put("a.bin", b"\xff\x00\xef");
    scene.put("a.json", format!("\u{feff}{json}"));
    let code = r#"return [
        await writeFile("a.txt", await readFile("a.txt")),
        await writeFile("b.bin", await readFile("a.bin", "bytes")),
        await writeFile("b.json", await readFile("a.json", "json")),
        await readFile(await writeFile("empty", "")),
    ]"#;
    assert_holds(
        &scene.run(code).await.unwrap(),
        &[r#"["a-2.txt","b.bin","b.json",""]"#, "Saved 4 bytes"],
    );
    assert_eq!(scene.read("a-2.txt"), "Zoë".as_bytes());
    assert_eq!(scene.read("b.bin"), b"\xff\x00\xef");
    assert_eq!(scene.read("b.json"), json.as_bytes());
}

#[tokio::test]
async fn a_wrong_use_throws_its_cause() {
    let scene = Scene::of_json(json!({})).await;
    scene.put("a.bin", b"\xff");
    for (code, cause) in [
        (r#"readFile("a.bin")"#, r#""bytes""#),
        (r#"readFile("a.bin", "hex")"#, r#""bytes""#),
        (r#"readFile("b")"#, "no file"),
        (r#"writeFile("../b", "")"#, "outside"),
        (r#"writeFile("b")"#, "data"),
        (r#"writeFile("b", JSON.parse('[9007199254740993,"9007199254740993"]'))"#, "BigInt"),
        (r#"writeFile("b", new Uint8Array(33 << 20))"#, "32 MiB"),
    ] {
        assert_holds(&scene.run(code).await.unwrap_err(), &[cause]);
    }
    assert_eq!(scene.file_count(), 1);
}

#[tokio::test]
async fn a_call_saves_and_sends_a_file_that_the_script_never_holds() {
    let scene = Scene::of_json(rows()).await;
    scene.api.script([Answer::json(&json!([{"id": 1, "other": 2}])), Answer::status(204)]);
    let code = r#"const {path, records} = await call("list", {_save: "a.json", _fields: ["id"]});
        await call("add", {_body_file: path});
        return {records}"#;
    assert_holds(&scene.run(code).await.unwrap(), &[r#"{"records":1}"#, "a.json"]);
    assert_eq!(scene.api.requests()[1].text(), r#"[{"id":1}]"#);
}

#[tokio::test]
async fn a_script_makes_at_most_a_hundred_files_by_either_way() {
    let scene = Scene::of_json(json!({})).await;
    let code = r#"await Promise.allSettled(Array.from({length: 120}, (_, n) => writeFile(`f${n}`, "")));
        await call("add", {body: {}, _save: "more"})"#;
    assert_holds(&scene.run(code).await.unwrap_err(), &["at most 100 files", "90 more files"]);
    assert_eq!((scene.file_count(), scene.api.requests().len()), (100, 0));
}

#[tokio::test]
async fn a_script_reads_the_folders_of_the_apis_that_its_caller_may_use() {
    let routes = RouteMapping::new()
        .add_rule(RouteRule::default().pattern("/rows").unwrap().roles(["staff"]));
    let closed = Scene::of_json(json!({})).await.with(|it| it.with_route_mapping(routes));
    let open = Scene::of_json(json!({})).await;
    closed.put("pay.txt", "private");
    closed.put("both.txt", "private");
    open.put("own.txt", "public");
    open.put("both.txt", "public");
    let apis = vec![("hr".into(), closed.provider.clone()), ("wiki".into(), open.provider.clone())];
    let scripts = Scripts::new(env!("CARGO_BIN_EXE_turbomcp-openapi"));
    let handler = OpenApiHandler::combine(apis, Mode::Tools).unwrap().with_scripts(scripts);
    for (role, name, words) in [
        ("staff", "pay.txt", "private"),
        ("staff", "own.txt", "public"),
        ("staff", "both.txt", "several APIs"),
        ("guest", "both.txt", "public"),
        ("guest", "pay.txt", "no file"),
    ] {
        let (view, code) = (handler.for_roles(&[role]), format!("readFile({name:?})"));
        let result =
            view.call_with("run_read_script", json!({"code": code}), &CallContext::new()).await;
        assert_holds(&result.map_or_else(|it| it.message, |reply| shown(&reply)), &[words]);
    }
}
