//! An API whose calls can be held open, and the command pointed at it.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use http::{HeaderMap, StatusCode, header};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{process::Command, sync::watch};

use super::{eventually, serve};

pub struct Api {
    pub origin: String,
    pub folder: TempDir,
    shared: Arc<Shared>,
}

#[derive(Clone)]
pub struct Received {
    /// Such as `GET /pets/7`.
    pub line: String,
    pub headers: HeaderMap,
}

#[derive(Default)]
struct Shared {
    received: Mutex<Vec<Received>>,
    /// Each held request is one receiver.
    released: watch::Sender<bool>,
}

pub fn document() -> Value {
    let parameter = |name, place, kind| json!([{"name": name, "in": place, "required": place == "path", "schema": {"type": kind}}]);
    let body = json!({"content": {"application/json": {"schema": {"type": "object"}}}});
    json!({
        "openapi": "3.0.3",
        "info": {"title": "Pets", "version": "7"},
        "security": [{"user": []}, {"robot": []}],
        "components": {"securitySchemes": {
            "user": {"type": "http", "scheme": "bearer"},
            "robot": {"type": "apiKey", "in": "header", "name": "X-Robot"},
        }},
        "paths": {
            "/pets": {
                "get": {"operationId": "listPets", "parameters": parameter("page", "query", "integer")},
                "post": {"operationId": "createPet", "requestBody": body},
            },
            "/pets/{id}": {
                "get": {"operationId": "getPet", "parameters": parameter("id", "path", "string")},
                "delete": {"operationId": "deletePet", "parameters": parameter("id", "path", "string")},
            },
            "/media/{kind}": {
                "get": {"operationId": "getMedia", "parameters": parameter("kind", "path", "string")},
            },
            "/held": {"post": {"operationId": "hold"}},
        },
    })
}

impl Api {
    pub async fn start() -> Self {
        let shared = Arc::<Shared>::default();
        let origin = serve(|_| Router::new().fallback(answer).with_state(shared.clone())).await;
        let api = Self { origin, folder: TempDir::new().unwrap(), shared };
        api.describe(&document());
        api
    }

    /// Replaces the document that the command reads.
    pub fn describe(&self, document: &Value) {
        std::fs::write(self.folder.path().join("api.json"), document.to_string()).unwrap();
    }

    /// `serve` for this API.
    pub fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.bare_command();
        let host = self.origin.trim_start_matches("http://");
        command.args(["api.json", "--base-url", &self.origin, "--allow-host", host]).args(flags);
        command
    }

    /// `serve` in this API's folder, with no document named yet.
    pub fn bare_command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_turbomcp-openapi"));
        command.arg("serve").current_dir(&self.folder).kill_on_drop(true).env_remove("RUST_LOG");
        command.env("TEAM_TOKEN", "team-secret").env("ROBOT_KEY", "robot-secret");
        command
    }

    pub fn received(&self) -> Vec<Received> {
        self.shared.received.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.received().into_iter().map(|request| request.line).collect()
    }

    /// Waits until exactly `count` calls of `hold` are open.
    pub async fn holds(&self, count: usize) {
        let held = || (self.shared.released.receiver_count() == count).then_some(());
        eventually(&format!("{count} held calls"), held).await;
    }

    pub fn release(&self) {
        self.shared.released.send_replace(true);
    }
}

async fn answer(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let line = format!("{} {}", head.method, head.uri);
    shared.received.lock().unwrap().push(Received { line: line.clone(), headers: head.headers });

    let media = |kind| ([(header::CONTENT_TYPE, kind)], &[0xff, 0, 1][..]).into_response();
    let page = |number: u32| {
        let link = format!(r#"</pets?page={}>; rel="next""#, number + 1);
        ([(header::LINK, link)], Json([number])).into_response()
    };
    match line.as_str() {
        "GET /pets" => page(1),
        "GET /pets?page=2" => page(2),
        "GET /pets?page=3" => Json([3]).into_response(),
        "GET /pets/lost" => (StatusCode::NOT_FOUND, "no such pet").into_response(),
        "GET /media/image" => media("image/png"),
        "GET /media/audio" => media("audio/wav"),
        "GET /media/archive" => media("application/zip"),
        "POST /held" => {
            shared.released.subscribe().wait_for(|released| *released).await.unwrap();
            "released".into_response()
        }
        _ => Json(json!({"name": "Rex"})).into_response(),
    }
}
