//! Lists the arguments of a saved tool, and checks them as an operation's are checked.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::{
    CallError, OpenApiHandler, Result, SchemaProfile,
    api::Api,
    base::number,
    engine::DRY_RUN,
    request::{Faults, as_object},
    schema::{self, Budget, Declared, Direction, Id, Leniency, Schemas},
    scripts::limits,
    spec::Document,
};

/// The schema's name in the document that is made for it, and so in the places of its faults.
const ROOT: &str = "input";

pub struct Input {
    written: Map<String, Value>,
    profile: SchemaProfile,
    schemas: Schemas,
    /// `open` is the schema as written; `closed` also refuses unknown arguments.
    open: Id,
    closed: Id,
}

impl Input {
    pub fn new(schema: Option<Value>, handler: &OpenApiHandler) -> Result<Self> {
        let schema = schema.unwrap_or_else(|| json!({"properties": {}}));
        let written = (*Declared::new(ROOT, schema)?.written).clone();
        let mut closed = written.clone();
        if !written.contains_key("additionalProperties") {
            closed.entry("unevaluatedProperties").or_insert(false.into());
        }
        // A reference such as `#/$defs/Address` starts from the document's root.
        let mut document = written.clone();
        document.retain(|keyword, _| {
            ["$defs", "definitions", "properties", "required", "type"].contains(&&**keyword)
        });
        document.insert("openapi".into(), "3.1.0".into());
        document.insert("paths".into(), json!({}));
        document.insert("components".into(), json!({"schemas": {ROOT: written, "closed": closed}}));
        let schemas = Schemas::new(Arc::new(Api::new(Document::from_value(&document.into()))));
        let [open, closed] =
            [ROOT, "closed"].map(|name| schemas.at(&format!("/components/schemas/{name}")));
        // A schema that names no argument, not even through `allOf` or `$ref`, takes any.
        let has_names =
            written.contains_key("properties") || !schemas.merged(open).properties.is_empty();
        let closed = if has_names { closed } else { open };
        let mut all = handler
            .services()
            .flat_map(|api| api.catalog.exposed.iter().chain(&api.catalog.skipped));
        let profile = all.next().map(|any| any.exposure().profile).unwrap_or_default();
        Ok(Self { written, profile, schemas, open, closed })
    }

    /// The schema in the handler's profile.
    pub fn listed(&self) -> Map<String, Value> {
        let mut listed = match self.profile {
            SchemaProfile::Faithful => self.written.clone(),
            _ => schema::portable(&self.schemas, self.open, Direction::Input, limits::CODE_BYTES),
        };
        listed.entry("properties").or_insert_with(|| json!({}));
        if self.profile == SchemaProfile::Basic { schema::basic(&listed) } else { listed }
    }

    /// The arguments as JSON, in the schema's types and with its defaults.
    pub fn check(&self, arguments: Value, writes: bool) -> Result<String, CallError> {
        let (mut given, mut faults) = (as_object(arguments)?, Faults::default());
        let declared = &self.schemas.merged(self.open).properties;
        let takes_null = |id: &Id| self.conform(*id, &mut Value::Null, false).problems.is_empty();
        given.retain(|name, value| !value.is_null() || declared.get(name).is_some_and(takes_null));
        // Even a schema that takes any argument must not let a call for a preview write.
        let dry_run = DRY_RUN.usage.name;
        if !declared.contains_key(dry_run)
            && given.shift_remove(dry_run).is_some_and(|it| it != false)
        {
            faults.invalid(dry_run, "this tool makes several calls, so it has no dry run");
        }
        for (name, value) in &given {
            if let Some(rounded) = number::find(value, &number::is_rounded) {
                faults
                    .invalid(name, format!("{rounded} may have lost digits; give it as a string"));
            }
        }
        let mut input = Value::from(given);
        let mut problems = self.conform(self.closed, &mut input, writes).take_problems();
        for problem in &mut problems.kept {
            let within = problem.place.strip_prefix(ROOT).and_then(|it| it.strip_prefix('.'));
            problem.place = within.unwrap_or("arguments").to_owned();
        }
        faults.extend(problems.kept, problems.count);
        faults.finish()?;
        self.add_defaults(&mut input);
        let json = number::to_json(&input);
        if json.len() > limits::MESSAGE_BYTES {
            let reason = format!("larger than {} bytes", limits::MESSAGE_BYTES);
            return Err(CallError::invalid("arguments", reason));
        }
        Ok(json)
    }

    fn conform(&self, id: Id, value: &mut Value, writes: bool) -> schema::Findings {
        let is_basic = self.profile == SchemaProfile::Basic;
        let leniency = Leniency { refuses_blanks: writes, is_basic, ..Leniency::default() };
        schema::conform(&self.schemas, &Budget::default(), id, ROOT, value, leniency)
    }

    fn add_defaults(&self, input: &mut Value) {
        let Value::Object(given) = input else { return };
        for (name, id) in &self.schemas.merged(self.open).properties {
            if let Some(default) = self.schemas.merged(*id).default_value() {
                given.entry(name).or_insert_with(|| default.clone());
            }
        }
    }
}
