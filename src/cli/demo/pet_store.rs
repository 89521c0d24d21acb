//! Serves a small pet store API that keeps its pets in memory, with a document at `/openapi.json`.

use std::{
    collections::BTreeMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::Mutex};

/// Starts a store of two pets on a free loopback port. It runs until the runtime ends.
pub async fn start() -> io::Result<SocketAddr> {
    let mut store = Store::default();
    store.add(NewPet { name: "Rex".into(), tag: Some("dog".into()) });
    store.add(NewPet { name: "Misty".into(), tag: Some("cat".into()) });
    let routes = Router::new()
        .route("/openapi.json", get(async || Json(document())))
        .route("/pets", get(list_pets).post(create_pet))
        .route("/pets/{id}", get(get_pet).patch(update_pet).delete(delete_pet))
        .with_state(Arc::new(Mutex::new(store)));

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(address)
}

#[derive(Clone, Serialize)]
struct Pet {
    id: i64,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<String>,
}

#[derive(Deserialize)]
struct NewPet {
    name: String,
    tag: Option<String>,
}

#[derive(Deserialize)]
struct Changes {
    name: Option<String>,
    tag: Option<String>,
}

#[derive(Deserialize)]
struct Selection {
    tag: Option<String>,
    limit: Option<usize>,
}

#[derive(Default)]
struct Store {
    pets: BTreeMap<i64, Pet>,
    last_id: i64,
}

impl Store {
    fn add(&mut self, NewPet { name, tag }: NewPet) -> Pet {
        self.last_id += 1;
        let pet = Pet { id: self.last_id, name, tag };
        self.pets.insert(pet.id, pet.clone());
        pet
    }
}

struct NoSuchPet(i64);

impl IntoResponse for NoSuchPet {
    fn into_response(self) -> Response {
        let message = format!("no pet has the id {}", self.0);
        (StatusCode::NOT_FOUND, Json(json!({ "message": message }))).into_response()
    }
}

type Shared = State<Arc<Mutex<Store>>>;

async fn list_pets(store: Shared, Query(wanted): Query<Selection>) -> Json<Vec<Pet>> {
    let store = store.lock().await;
    let pets = store.pets.values().filter(|pet| wanted.tag.is_none() || pet.tag == wanted.tag);
    Json(pets.take(wanted.limit.unwrap_or(usize::MAX)).cloned().collect())
}

async fn create_pet(store: Shared, Json(new): Json<NewPet>) -> impl IntoResponse {
    let pet = store.lock().await.add(new);
    (StatusCode::CREATED, [(header::LOCATION, format!("/pets/{}", pet.id))], Json(pet))
}

async fn get_pet(store: Shared, Path(id): Path<i64>) -> Result<Json<Pet>, NoSuchPet> {
    store.lock().await.pets.get(&id).cloned().map(Json).ok_or(NoSuchPet(id))
}

async fn update_pet(
    store: Shared,
    Path(id): Path<i64>,
    Json(changes): Json<Changes>,
) -> Result<Json<Pet>, NoSuchPet> {
    let mut store = store.lock().await;
    let pet = store.pets.get_mut(&id).ok_or(NoSuchPet(id))?;
    if let Some(name) = changes.name {
        pet.name = name;
    }
    if changes.tag.is_some() {
        pet.tag = changes.tag;
    }
    Ok(Json(pet.clone()))
}

async fn delete_pet(store: Shared, Path(id): Path<i64>) -> Result<StatusCode, NoSuchPet> {
    store.lock().await.pets.remove(&id).map(|_| StatusCode::NO_CONTENT).ok_or(NoSuchPet(id))
}

fn document() -> Value {
    let name = json!({ "type": "string", "minLength": 1, "description": "What the pet is called" });
    let tag = json!({ "type": "string", "description": "The kind of animal, such as dog" });
    json!({
        "openapi": "3.0.3",
        "info": { "title": "Pet Store", "version": "1.0.0" },
        "servers": [{ "url": "/" }],
        "paths": { "/pets": all_pets(), "/pets/{id}": one_pet() },
        "components": { "schemas": {
            "Pet": {
                "type": "object",
                "required": ["id", "name"],
                "properties": {
                    "id": { "type": "integer", "readOnly": true },
                    "name": name,
                    "tag": tag,
                },
            },
            "Changes": { "type": "object", "properties": { "name": name, "tag": tag } },
        } },
    })
}

fn all_pets() -> Value {
    let pets = json!({ "type": "array", "items": schema("Pet") });
    json!({
        "get": {
            "operationId": "listPets",
            "summary": "List all pets",
            "parameters": [
                {
                    "name": "tag", "in": "query", "description": "Only this kind of animal",
                    "schema": { "type": "string" },
                },
                {
                    "name": "limit", "in": "query", "description": "At most this many pets",
                    "schema": { "type": "integer", "minimum": 1 },
                },
            ],
            "responses": { "200": { "description": "The pets", "content": as_json(pets) } },
        },
        "post": {
            "operationId": "createPet",
            "summary": "Create a pet",
            "requestBody": { "required": true, "content": as_json(schema("Pet")) },
            "responses": { "201": { "description": "The pet", "content": as_json(schema("Pet")) } },
        },
    })
}

fn one_pet() -> Value {
    let pet = json!({ "description": "The pet", "content": as_json(schema("Pet")) });
    let missing = json!({ "description": "No pet has this id" });
    json!({
        "parameters": [
            { "name": "id", "in": "path", "required": true, "schema": { "type": "integer" } },
        ],
        "get": {
            "operationId": "getPet",
            "summary": "Get a pet by its id",
            "responses": { "200": pet, "404": missing },
        },
        "patch": {
            "operationId": "updatePet",
            "summary": "Change a pet's name or tag",
            "requestBody": { "required": true, "content": as_json(schema("Changes")) },
            "responses": { "200": pet, "404": missing },
        },
        "delete": {
            "operationId": "deletePet",
            "summary": "Delete a pet",
            "responses": { "204": { "description": "The pet is gone" }, "404": missing },
        },
    })
}

fn schema(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

fn as_json(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}
