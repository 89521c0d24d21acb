//! Who gets in, and who may write.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use futures_util::future::join_all;
use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use serde_json::json;

use super::{
    api::Api,
    eventually,
    issuer::{AUDIENCE, Issuer, sign},
    server::{Server, body, refusal, result, status},
};

const METADATA: &str = "/.well-known/oauth-protected-resource";

fn challenge(response: &reqwest::Response) -> &str {
    response.headers()["www-authenticate"].to_str().unwrap()
}

#[tokio::test]
async fn only_the_static_token_gets_in_and_it_goes_no_further() {
    let api = Api::start().await;
    let server = Server::start(&api, &["--token-env", "TEAM_TOKEN"]).await;

    let unsigned = server.get_pet().send().await.unwrap();
    assert_eq!((unsigned.status().as_u16(), challenge(&unsigned)), (401, r#"Bearer realm="mcp""#));
    for wrong in ["team-secre", "team-secret2", "TEAM-SECRET", ""] {
        assert_eq!(status(server.get_pet().bearer_auth(wrong)).await, 401, "{wrong}");
    }
    assert_eq!(status(server.request("tools/list", json!({}))).await, 401);
    assert_eq!(status(server.get(METADATA)).await, 404);
    assert!(api.lines().is_empty());

    result(server.get_pet().header("Authorization", "bearer team-secret")).await;
    assert!(!format!("{:?}", api.received()[0].headers).contains("team-secret"));
    assert!(!server.log().contains("team-secre"));
}

#[tokio::test]
async fn the_challenge_leads_to_the_issuer() {
    let (api, issuer) = (Api::start().await, Issuer::start().await);
    let server = Server::start(&api, &issuer.flags(&["--write-scope", "pets:write"])).await;

    let response = server.get_pet().send().await.unwrap();
    let expected = format!(r#"Bearer resource_metadata="https://mcp.example.com{METADATA}/mcp""#);
    assert_eq!((response.status().as_u16(), challenge(&response)), (401, expected.as_str()));
    for path in [METADATA, &format!("{METADATA}/mcp")] {
        let metadata = body(server.get(path).send().await.unwrap()).await;
        assert_eq!(metadata["resource"], AUDIENCE);
        assert_eq!(metadata["authorization_servers"], json!([issuer.url]));
        assert_eq!(metadata["scopes_supported"], json!(["pets:write"]));
    }
}

#[tokio::test]
async fn each_claim_and_the_signature_are_checked() {
    let (api, issuer) = (Api::start().await, Issuer::start().await);
    let server = Server::start(&api, &issuer.flags(&[])).await;
    let (now, valid) = (get_current_timestamp(), issuer.claims(json!({})));
    let encode = |part: String| URL_SAFE_NO_PAD.encode(part);
    let unsigned = format!("{}.{}.", encode(r#"{"alg":"none"}"#.into()), encode(valid.to_string()));
    let shared_secret = EncodingKey::from_secret(&[1; 32]).unwrap();

    for (token, fault) in [
        (issuer.token(json!({"exp": now - 30})), "expired"),
        (issuer.token(json!({"nbf": now + 600})), "not valid yet"),
        (issuer.token(json!({"aud": "https://other.example.com/mcp"})), "another audience"),
        (issuer.token(json!({"iss": "https://other.example.com"})), "another issuer"),
        (issuer.token(json!({"exp": null})), "lacks"),
        (issuer.token(json!({"aud": null})), "lacks"),
        (issuer.token(json!({"iss": null})), "lacks"),
        (sign(&valid, 2, "1"), "no key of the issuer"),
        (
            jsonwebtoken::encode(&Header::default(), &valid, &shared_secret).unwrap(),
            "signed with RSA",
        ),
        (unsigned, "signed with RSA"),
        ("opaque".to_owned(), "not a JWT"),
    ] {
        let response = server.get_pet().bearer_auth(token).send().await.unwrap();
        assert_eq!(response.status(), 401, "{fault}");
        let said = challenge(&response);
        assert!(said.contains(r#"error="invalid_token""#) && said.contains(fault), "{said}");
    }
    assert!(api.lines().is_empty());

    let token = issuer.token(json!({"aud": ["another", AUDIENCE], "nbf": now}));
    result(server.get_pet().bearer_auth(token)).await;
    assert_eq!(server.audit(1).await[0]["caller"], "user-1");
    assert!(!api.received()[0].headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_rotation_costs_one_fetch_and_retires_the_old_key() {
    let (api, issuer) = (Api::start().await, Issuer::start().await);
    let server = Server::start(&api, &issuer.flags(&[])).await;
    let call =
        |key, id| status(server.get_pet().bearer_auth(sign(&issuer.claims(json!({})), key, id)));
    assert_eq!(join_all((0..10).map(|_| call(1, "1"))).await, [200; 10]);
    assert_eq!(issuer.fetches(), 1);

    issuer.publish(Some(2));
    assert_eq!(join_all((0..10).map(|_| call(2, "2"))).await, [200; 10]);
    assert_eq!(issuer.fetches(), 2);

    for _ in 0..20 {
        assert_eq!(call(1, "1").await, 401);
    }
    assert!(issuer.fetches() < 10, "unknown keys caused {} fetches", issuer.fetches());
}

#[tokio::test]
async fn an_outage_of_the_issuer_matters_only_before_the_first_keys() {
    let (api, issuer) = (Api::start().await, Issuer::start().await);
    let valid = issuer.token(json!({}));
    let early = Server::start(&api, &issuer.flags(&[])).await;
    assert_eq!(status(early.get_pet().bearer_auth(&valid)).await, 200);

    issuer.publish(None);
    let unknown = sign(&issuer.claims(json!({})), 2, "2");
    assert_eq!(status(early.get_pet().bearer_auth(unknown)).await, 401);
    assert_eq!(status(early.get_pet().bearer_auth(&valid)).await, 200);

    let late = Server::start(&api, &issuer.flags(&[])).await;
    eventually("a warning", || late.log().find("cannot read the keys")).await;
    let response = late.get_pet().bearer_auth(&valid).send().await.unwrap();
    assert_eq!(response.status(), 503);
    assert!(response.headers().contains_key("retry-after"));
}

#[tokio::test]
async fn writes_need_their_scope_under_any_tool_name() {
    let (api, issuer) = (Api::start().await, Issuer::start().await);
    let flags = issuer.flags(&["--write-scope", "write", "--mode", "search"]);
    let server = Server::start(&api, &flags).await;
    let reader = issuer.token(json!({"scope": "read rewrite"}));
    let delete = json!({"name": "deletePet", "arguments": {"id": "7"}});

    for request in [
        server.call("deletePet", json!({"id": "7"})),
        server.call("call_write_operation", delete.clone()),
    ] {
        let response = request.bearer_auth(&reader).send().await.unwrap();
        let said = challenge(&response);
        assert_eq!(response.status(), 403);
        assert!(said.contains("insufficient_scope") && said.contains(r#"scope="write""#), "{said}");
    }
    server.call("call_read_operation", delete.clone()).bearer_auth(&reader).send().await.unwrap();
    let describe = server.call("describe_operation", json!({"name": "deletePet"}));
    assert_eq!(result(describe.bearer_auth(&reader)).await["isError"], false);
    result(server.get_pet().bearer_auth(&reader)).await;
    assert_eq!(api.lines(), ["GET /pets/7"]);
    assert_eq!(server.audit(1).await[0]["outcome"], "denied");

    for claims in [json!({"scope": "read write"}), json!({"scp": ["write"]})] {
        let request = server.call("call_write_operation", delete.clone());
        result(request.bearer_auth(issuer.token(claims))).await;
    }
    assert_eq!(api.lines()[1..], ["DELETE /pets/7"; 2]);
}

#[tokio::test]
async fn unsafe_or_contradictory_settings_do_not_start() {
    let api = Api::start().await;
    let issuer = api.origin.as_str();
    let cases: [(&[&str], &str); 7] = [
        (&["--http", "0.0.0.0:0"], "--allow-anonymous"),
        (&["--http", "0", "--public-url", AUDIENCE], "--allow-anonymous"),
        (&["--http", "0", "--token-env", "NOT_SET_ANYWHERE"], "NOT_SET_ANYWHERE"),
        (&["--http", "0", "--token-env", "TEAM_TOKEN", "--jwt-issuer", issuer], "only one"),
        (&["--http", "0", "--write-scope", "write"], "needs --jwt-issuer"),
        (&["--http", "0", "--jwt-issuer", "login"], "https://"),
        (&["--http", "99999"], "HOST:PORT"),
    ];
    for (flags, advice) in cases {
        let said = refusal(&api, flags).await;
        assert!(said.contains(advice), "{flags:?}: {said}");
    }
}
