use serde_json::json;

use super::{html, run, site};
use crate::{
    command::shell::{Shell, TOKEN, assert_says, notes},
    recording_api::{Answer, RecordingApi},
};

#[tokio::test]
async fn each_viewers_page_leads_straight_to_its_document() {
    for page in [
        "<script>SwaggerUIBundle({\n url: '/meta/d',\n dom_id: '#ui'})</script>",
        r#"<script>SwaggerUIBundle({urls: [{"url": "..\/meta\/d", "name": "v1"}]})</script>"#,
        r#"<script>fetch("/meta/d").then((spec) => SwaggerUIBundle({spec}))</script>"#,
        r#"<redoc spec-url="../meta/d"></redoc>"#,
        "<script>Redoc.init(`/meta/d`, {})</script>",
        r#"<script id="api-reference" data-url="/meta/d"></script>"#,
        r#"<i id="api-reference" data-configuration="{&quot;url&quot;:&quot;/meta/d&quot;}">"#,
        r#"<elements-api apiDescriptionUrl="/meta/d" />"#,
        r#"<div id="swagger-ui" data-source="/meta/d"></div>"#,
        r#"<link rel="service-desc" href="/meta/d">"#,
        "<link href=/meta/d type=application/json rel=service-desc>",
    ] {
        let site = site([("/docs/", html(page)), ("/meta/d", Answer::json(&notes()))]).await;
        let ran = run(&Shell::new(), "check", &site, "/docs/").await;
        assert_eq!(site.targets(), ["/docs/", "/meta/d"], "{page}");
        assert_says(&ran.text(), &["4 exposed"]);
        assert_says(&ran.stderr(), &[&format!("found the document at {}/meta/d", site.origin())]);
    }
}

#[tokio::test]
async fn a_home_page_leads_through_the_docs_page_and_its_script() {
    let script =
        r#"SwaggerUIBundle({url: "https://petstore.test/v2/swagger.json", configUrl: "c"})"#;
    let site = site([
        ("/", html(r#"<a data-url="/sign-out">Leave</a> <a href="/ui/swagger/">API</a>"#)),
        ("/ui/swagger/", html(r#"<script src="./swagger-initializer.js"></script>"#)),
        ("/ui/swagger/swagger-initializer.js", Answer::typed("text/javascript", script)),
        ("/ui/swagger/c", Answer::json(&json!({"configUrl": "c", "url": "/v9/api-docs"}))),
        ("/v9/api-docs", Answer::json(&notes())),
    ])
    .await;
    assert_says(&run(&Shell::new(), "list", &site, "/").await.text(), &["listNotes"]);
    assert_eq!(site.targets().len(), 5, "{:?}", site.targets());
}

#[tokio::test]
async fn a_root_that_names_nothing_has_its_usual_paths_tried_with_the_header() {
    let index = Answer::json(&json!({"name": "notes", "openapi": true}));
    let long = Answer::json(&json!(vec!["a note"; 20_000]));
    for root in [Answer::status(404), Answer::status(401), index, long, html("Hello")] {
        let (catch_all, document) = (html("An app"), Answer::json(&notes()));
        let site =
            site([("/v2", root), ("/v2/openapi.json", catch_all), ("/v3/api-docs", document)])
                .await;
        let ran =
            run(&Shell::new(), "list", &site, "/v2 --spec-header 'X-Key: ${API_TOKEN}'").await;
        assert_says(&ran.text(), &["listNotes"]);
        assert!(site.requests().iter().all(|request| request.header("x-key") == Some(TOKEN)));
    }
}

#[tokio::test]
async fn another_origin_is_named_but_never_asked_even_if_it_is_allowed() {
    let other = RecordingApi::start([Answer::json(&notes())]).await;
    let there = format!("{}/openapi.json", other.origin());
    let page = html(&format!("<redoc spec-url='{there}?key=hunter2'>"))
        .with_header("Link", &format!("<{there}>; rel=service-desc"));
    let away = Answer::status(302).with_header("Location", &there);
    let site = site([("/docs", page), ("/openapi.json", away)]).await;
    let ran =
        run(&Shell::new(), "list", &site, &format!("/docs --allow-host {}", other.host())).await;
    ran.failed(1, &["HTML", "another origin", &there]).never_shows("hunter2");
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn a_url_that_names_a_file_or_gives_a_document_is_the_only_one_asked() {
    let broken = Answer::typed("application/json", r#"{"openapi": "3.0.0", "paths": oops}"#);
    for (path, words) in [("/typo.yaml", "404"), ("/broken", "line 1"), ("/down", "500")] {
        let (down, document) = (Answer::status(500), Answer::json(&notes()));
        let site =
            site([("/broken", broken.clone()), ("/down", down), ("/openapi.json", document)]).await;
        run(&Shell::new(), "list", &site, path).await.failed(1, &[words]);
        assert_eq!(site.targets(), [path]);
    }
}

#[tokio::test]
async fn a_protected_document_says_which_flag_it_needs() {
    let page = html("<redoc spec-url='/meta/d'>");
    let site = site([("/docs", page), ("/meta/d", Answer::status(401))]).await;
    run(&Shell::new(), "list", &site, "/docs")
        .await
        .failed(1, &["/meta/d", "401", "--spec-header"]);
}

#[tokio::test]
async fn pages_that_name_ever_more_pages_get_at_most_26_requests() {
    let mut number = 0;
    let site = RecordingApi::answering(move |_| {
        number += 1;
        html(&(0..50).map(|n| format!("<redoc spec-url='/{number}/{n}'>")).collect::<String>())
    })
    .await;
    run(&Shell::new(), "list", &site, "/docs").await.failed(1, &["no document is at"]);
    assert_eq!(site.targets().len(), 26);
}

#[tokio::test]
async fn check_fails_on_a_document_without_operations_and_says_what_it_seems_to_be() {
    let shell = Shell::new();
    for (part, words) in [
        ("webhooks: {born: {post: {}}}", "only webhooks"),
        ("components: {schemas: {Pet: {}}}", "shared components"),
        ("paths: {/pets: {}}", "no methods"),
        ("paths: {}", "a stub"),
    ] {
        shell.write("empty.yaml", format!("openapi: 3.1.0\n{part}"));
        let ran = shell.run("check empty.yaml").await;
        assert_eq!(ran.0.status.code(), Some(1));
        assert_says(&ran.stderr(), &["has no operations", words]);
    }
    assert_says(&shell.run("check notes.json --exclude .").await.text(), &["0 exposed"]);
}

#[tokio::test]
async fn the_pages_of_swashbuckle_fastify_and_django_lead_to_their_documents() {
    let options = r#"SwaggerUIBundle(JSON.parse('{"urls":[{"url":"/my-api/json"}]}'))"#;
    let fastify = "SwaggerUIBundle({url: resolveUrl('./json')})";
    for (query, page) in [
        ("", r#"<div id="swagger-ui"></div><script src="index.js"></script>"#),
        ("", r#"<script src="/swagger-initializer.js"></script>"#),
        ("", r#"<script>SwaggerUIBundle({url: "/my\u002Dapi/json"})</script>"#),
        ("", "<redoc spec-url=/my-api/json></redoc>"),
        ("?url=/my-api/json", r#"<div id="swagger-ui"></div>"#),
    ] {
        let site = site([
            ("/my-api", html(page)),
            ("/index.js", Answer::typed("text/javascript", options)),
            ("/swagger-initializer.js", Answer::typed("text/javascript", fastify)),
            ("/my-api/json", Answer::json(&notes())),
        ])
        .await;
        let ran = run(&Shell::new(), "list", &site, &format!("/my-api{query}")).await;
        assert_says(&ran.text(), &["listNotes"]);
    }
}

#[tokio::test]
async fn a_root_that_redirects_to_a_sign_in_page_still_has_its_usual_paths_tried() {
    let site = site([
        ("/shop", Answer::status(302).with_header("Location", "/login")),
        ("/login", html("Sign in")),
        ("/shop/openapi.json", Answer::json(&notes())),
    ])
    .await;
    assert_says(&run(&Shell::new(), "list", &site, "/shop").await.text(), &["listNotes"]);
}
