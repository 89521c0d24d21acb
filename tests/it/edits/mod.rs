//! `_edit`, which reads a record, changes it and writes it, and `_until`, which waits for one.

#[cfg(feature = "cli")]
mod command;
mod policy;
mod routes;
mod secrets;
mod shapes;
mod waiting;
mod writing;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use turbomcp_openapi::{
    CallContext, CallError, Content, FinishedCall, GetAs, Observer, OpenApiProvider, Reply,
};

use crate::recording_api::{Answer, RecordingApi};

const DOCUMENT: &str = "
openapi: 3.0.3
info: {title: Notes, version: '1'}
security: [{key: []}]
paths:
  /notes/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
      - {name: team, in: query, schema: {type: string}}
      - {name: fields, in: query, schema: {type: string}}
    get: {operationId: get}
    put:
      operationId: put
      parameters: [{name: notify, in: query, schema: {type: boolean}}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Note'}}}
    patch:
      operationId: patch
      requestBody:
        required: true
        content:
          application/merge-patch+json: {schema: {type: object}}
          application/json-patch+json: {schema: {type: object}}
          application/json: {schema: {$ref: '#/components/schemas/Note'}}
  /open:
    get: {operationId: getOpen}
    put:
      operationId: putOpen
      parameters: [{name: If-Match, in: header, required: true, schema: {type: string}}]
      requestBody: {content: {application/json: {}}}
  /job:
    get:
      operationId: getJob
      responses:
        200: {description: '', content: {application/json: {schema: {properties: {state: {}}}}}}
  /unread:
    put: {operationId: putUnread, requestBody: {content: {application/json: {}}}}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
  schemas:
    Note:
      type: object
      required: [id, title]
      properties:
        id: {type: integer, readOnly: true}
        title: {type: string}
        text: {type: string}
        size: {type: integer}
        owner: {type: integer}
        password: {type: string, writeOnly: true}
        labels: {type: object, additionalProperties: {type: string}}
        links:
          type: array
          items: {properties: {url: {type: string}, seen: {type: integer, readOnly: true}}}
";

const NOTE: &str =
    r#"{"id":7,"title":"Plan","text":"We meet on Tuesday.","labels":{"a":"1","b":"2"}}"#;

fn provider(api: &RecordingApi) -> OpenApiProvider {
    let provider = OpenApiProvider::from_string(DOCUMENT).unwrap().with_get(GetAs::Tool);
    provider.with_base_url(&api.origin()).unwrap().with_allowed_host(&api.host()).unwrap()
}

fn record(json: &str) -> Answer {
    Answer::typed("application/json", json)
}

/// Gives this record to each read, and takes each write.
async fn holding(json: &str) -> RecordingApi {
    let read = record(json);
    RecordingApi::answering(move |request| match request.method.as_str() {
        "GET" => read.clone(),
        _ => Answer::status(204),
    })
    .await
}

fn writes(api: &RecordingApi) -> Vec<String> {
    api.requests().iter().filter(|it| it.method != "GET").map(|it| it.text()).collect()
}

fn replace(path: &str, value: impl Into<Value>) -> Value {
    json!({"op": "replace", "path": path, "value": value.into()})
}

fn edit(steps: impl Into<Value>) -> Value {
    json!({"id": 7, "_edit": steps.into()})
}

async fn call(provider: OpenApiProvider, name: &str, arguments: Value) -> Result<Reply, CallError> {
    provider.into_handler().call_with(name, arguments, &CallContext::new()).await
}

fn all_text(reply: &Reply) -> String {
    let text =
        |block: &Content| if let Content::Text(text) = block { text.clone() } else { panic!() };
    reply.content.iter().map(text).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "`{words}` is not in: {text}");
}

/// Keeps the name, the outcome and the status of each call.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

impl Observer for Log {
    fn finished(&self, call: &FinishedCall<'_>) {
        let (name, status) = (call.name.unwrap_or("?"), call.status.unwrap_or_default());
        self.0.lock().unwrap().push(format!("{name} {} {status}", call.outcome.as_str()));
    }
}
