//! What each operation does, asking before it does it, dry runs and the audit log.

mod approvers;
#[cfg(feature = "cli")]
mod audit_log;
#[cfg(feature = "cli")]
mod clients;
#[cfg(feature = "cli")]
mod command;
mod dry_run;
mod names;
mod reach;
mod turbomcp;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use turbomcp_openapi::{Approver, CallError, OpenApiProvider, Question};

use crate::recording_api::{Answer, RecordingApi};

const SHOP: &str = "
openapi: 3.0.0
info: {title: Shop, version: '1'}
security: [{key: []}]
paths:
  /pets:
    get: {operationId: listPets}
    post:
      operationId: createPet
      parameters:
        - {name: X-HTTP-Method-Override, in: header, schema: {type: string}}
        - {name: X-Shelf, in: header, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {type: object}}}}
  /pets/filter:
    post: {operationId: filterPets}
  /pets/all:
    get: {operationId: deleteAllPets}
  /pets/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get: {operationId: getPet}
    delete: {operationId: deletePet}
  /reset:
    post: {operationId: resetShop}
  /notes:
    put:
      operationId: putNote
      requestBody: {content: {text/plain: {schema: {type: string}}}}
  /photos:
    put:
      operationId: putPhoto
      requestBody: {content: {application/octet-stream: {schema: {type: string, format: binary}}}}
    post:
      operationId: addPhoto
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {title: {type: string}, photo: {type: string, format: binary}}}
    patch:
      operationId: editPhoto
      requestBody:
        content:
          application/json:
            schema: {properties: {title: {type: string}, photo: {type: string, format: byte}}}
components:
  securitySchemes:
    key: {type: apiKey, in: query, name: key}
";

async fn api() -> RecordingApi {
    RecordingApi::answering(|_| Answer::json(&json!({}))).await
}

fn at(api: &RecordingApi, document: &str) -> OpenApiProvider {
    let provider = OpenApiProvider::from_string(document).unwrap();
    provider.with_base_url(&api.origin()).unwrap().with_allowed_host(&api.host()).unwrap()
}

fn shop(api: &RecordingApi) -> OpenApiProvider {
    at(api, SHOP)
}

fn id(id: &str) -> Value {
    json!({ "id": id })
}

/// Gives one answer to every question, and keeps the questions.
#[derive(Clone, Default)]
struct User {
    approves: bool,
    asked: Arc<Mutex<Vec<Question>>>,
}

impl User {
    fn approving() -> Self {
        Self { approves: true, ..Self::default() }
    }

    fn messages(&self) -> Vec<String> {
        self.asked.lock().unwrap().iter().map(|question| question.message.clone()).collect()
    }
}

impl Approver for User {
    async fn approve(&self, question: &Question) -> Result<bool, CallError> {
        self.asked.lock().unwrap().push(question.clone());
        Ok(self.approves)
    }
}
