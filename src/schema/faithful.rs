//! The faithful profile: everything that the document says, with references inlined.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{
    Direction, Id, Schema, Schemas,
    node::last_token,
    portable::weight,
    written::{Object, add_once, add_remark},
};

/// How many bytes may be spent on inlining schemas a second time. Past it references stay, so
/// that a schema is at most twice its targets plus this.
const REPEAT_BYTES: usize = 128 * 1024;
/// References nested deeper stay, since JSON parsers stop at about 128 levels.
const MAX_DEPTH: usize = 24;
const FRAGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The schema in the faithful profile, unless what it refers to exceeds `allowance` bytes.
pub(crate) fn faithful(
    schemas: &Schemas,
    id: Id,
    direction: Direction,
    allowance: usize,
) -> Option<Object> {
    let mut writer = Writer {
        schemas,
        direction,
        allowance,
        open: Vec::new(),
        inlined: HashSet::new(),
        kept: IndexMap::new(),
        stems: HashMap::new(),
        depth: 0,
        repeats_open: 0,
        referenced_bytes: 0,
        repeated_bytes: 0,
        name_bytes: 0,
    };
    let mut root = writer.write(id, id)?;
    writer.add_targets(&mut root)?;
    Some(root)
}

struct Writer<'a> {
    schemas: &'a Schemas,
    direction: Direction,
    allowance: usize,
    /// The references being inlined, outermost first.
    open: Vec<Arc<str>>,
    inlined: HashSet<Arc<str>>,
    /// The references that stay, each with the keys under which its target is written.
    kept: IndexMap<Arc<str>, Vec<String>>,
    stems: HashMap<String, usize>,
    depth: usize,
    repeats_open: usize,
    referenced_bytes: usize,
    repeated_bytes: usize,
    /// The names in what references bring, which the other two leave out.
    name_bytes: usize,
}

impl Writer<'_> {
    /// Writes `id`, a part of `whole`: a property that one part of an `allOf` hides is not
    /// required by another.
    fn write(&mut self, id: Id, whole: Id) -> Option<Object> {
        let schema = self.schemas.get(id);
        if !self.open.is_empty() {
            let bytes = weight(schema, usize::MAX);
            self.referenced_bytes += bytes;
            self.repeated_bytes += if self.repeats_open > 0 { bytes } else { 0 };
            self.name_bytes += schema.name_bytes(self.allowance * 2);
            if self.referenced_bytes.max(self.name_bytes / 2) > self.allowance {
                return None;
            }
        }
        self.depth += 1;
        let mut out = self.own_keywords(schema, whole)?;
        if let Some(pointer) = &schema.reference {
            out = with_target(out, self.target(pointer, whole)?, schema);
        }
        self.depth -= 1;
        // Only the whole knows its description, which one beside a reference replaces.
        if let Some(meanings) =
            (id == whole).then(|| self.schemas.merged(id).meanings.as_ref()).flatten()
        {
            add_remark(&mut out, meanings, usize::MAX);
        }
        Some(if schema.nullable { admit_null(out) } else { out })
    }

    fn own_keywords(&mut self, schema: &Schema, whole: Id) -> Option<Object> {
        let (schemas, direction) = (self.schemas, self.direction);
        let is_shown = |property: &Id| !schemas.merged(*property).is_hidden(direction);
        let mut out = Object::new();
        out.extend(schema.types.keyword(false).map(|types| ("type".to_owned(), types)));
        out.extend(schema.keywords.clone());
        let large = schema.large_discriminator.as_deref();
        out.extend(large.map(|value| ("discriminator".to_owned(), value.clone())));
        let mut put = |keyword: &str, value: Value| {
            if !(value == json!({}) || value == json!([])) {
                out.insert(keyword.to_owned(), value);
            }
        };
        let all = || &schemas.merged(whole).properties;
        let is_wanted = |name: &&String| all().get(*name).is_none_or(is_shown);
        put(
            "properties",
            self.map(schema.properties.iter().filter(|(n, p)| is_shown(p) && is_wanted(n)))?,
        );
        put("required", schema.required.iter().filter(is_wanted).cloned().collect());
        let patterns = schema.pattern_properties.iter().map(|p| (&p.pattern, &p.value));
        put("patternProperties", self.map(patterns)?);
        put("dependentSchemas", self.map(schema.dependent.iter())?);
        put("prefixItems", self.list(&schema.prefix_items)?);
        let parts = schema.all_of.iter().map(|part| self.write(*part, whole).map(Value::Object));
        put("allOf", parts.collect::<Option<_>>()?);
        for union in &schema.unions {
            put(union.kind.keyword(), self.list(&union.branches)?);
        }
        let single = [("additionalProperties", schema.additional), ("items", schema.items)];
        let single = single.into_iter().filter_map(|(keyword, id)| Some((keyword, id?)));
        for (keyword, id) in single.chain(schema.conditions.iter().copied()) {
            out.insert(keyword.to_owned(), self.child(id)?);
        }
        if schema.never {
            out.insert("not".to_owned(), json!({}));
        }
        Some(out)
    }

    fn child(&mut self, id: Id) -> Option<Value> {
        if self.schemas.get(id).never {
            return Some(Value::Bool(false));
        }
        self.write(id, id).map(Value::Object)
    }

    fn list(&mut self, ids: &[Id]) -> Option<Value> {
        ids.iter().map(|id| self.child(*id)).collect()
    }

    fn map<'s>(&mut self, members: impl Iterator<Item = (&'s String, &'s Id)>) -> Option<Value> {
        members.map(|(name, id)| Some((name.clone(), self.child(*id)?))).collect()
    }

    /// What a reference points to, inlined, or else the reference itself.
    fn target(&mut self, pointer: &Arc<str>, whole: Id) -> Option<Object> {
        let is_repeat = self.inlined.contains(pointer);
        let is_spent = self.repeated_bytes > REPEAT_BYTES.min(self.allowance / 2);
        if self.open.contains(pointer) || self.depth > MAX_DEPTH || (is_repeat && is_spent) {
            return Some(self.keep(pointer));
        }
        self.inlined.insert(pointer.clone());
        self.open.push(pointer.clone());
        self.repeats_open += usize::from(is_repeat);
        let target = self.write(self.schemas.at(pointer), whole);
        self.repeats_open -= usize::from(is_repeat);
        self.open.pop();
        target
    }

    fn keep(&mut self, pointer: &Arc<str>) -> Object {
        let stems = &mut self.stems;
        let keys = self.kept.entry(pointer.clone()).or_insert_with(|| target_keys(pointer, stems));
        let token = |key: &String| {
            let escaped = key.replace('~', "~0").replace('/', "~1");
            format!("/{}", utf8_percent_encode(&escaped, FRAGMENT)).replace("%24defs", "$defs")
        };
        let reference = format!("#{}", keys.iter().map(token).collect::<String>());
        Object::from_iter([("$ref".to_owned(), reference.into())])
    }

    /// Adds the target of each reference that stayed. Writing one may keep more.
    fn add_targets(&mut self, root: &mut Object) -> Option<()> {
        let mut done = 0;
        while let Some((pointer, keys)) = self.kept.get_index(done) {
            let (pointer, mut keys) = (pointer.clone(), keys.clone());
            done += 1;
            let id = self.schemas.at(&pointer);
            self.inlined.insert(pointer.clone());
            self.open = vec![pointer];
            let target = self.write(id, id)?;
            let name = keys.pop()?;
            let section = keys.into_iter().try_fold(&mut *root, |object, key| {
                object.entry(key).or_insert_with(|| json!({})).as_object_mut()
            })?;
            section.insert(name, target.into());
        }
        Some(())
    }
}

/// Where a target is written: at its own pointer if that names a component, or else in `$defs`,
/// since a pointer into another schema or file could collide with the schema's own keywords.
fn target_keys(pointer: &str, stems: &mut HashMap<String, usize>) -> Vec<String> {
    let name = last_token(pointer);
    let section: &[&str] = match pointer.rsplit_once('/').map(|(parent, _)| parent) {
        Some("/components/schemas") => &["components", "schemas"],
        Some("/definitions") => &["definitions"],
        _ => {
            let stem = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let uses = stems.entry(stem.clone()).and_modify(|uses| *uses += 1).or_insert(1);
            let name = if *uses == 1 { stem } else { format!("{stem}-{uses}") };
            return vec!["$defs".to_owned(), name];
        }
    };
    section.iter().map(|key| (*key).to_owned()).chain([name]).collect()
}

/// Joins a reference's target with the keywords beside the reference.
fn with_target(mut own: Object, mut target: Object, schema: &Schema) -> Object {
    const ANNOTATIONS: [&str; 7] =
        ["title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"];
    let clashes = |keyword: &String| {
        target.get(keyword).is_some_and(|theirs| Some(theirs) != own.get(keyword))
            && !ANNOTATIONS.contains(&keyword.as_str())
    };
    if schema.children().next().is_none() && !own.keys().any(clashes) {
        target.extend(own);
        return target;
    }
    if let Value::Array(parts) = own.entry("allOf").or_insert_with(|| json!([])) {
        parts.insert(0, target.into());
    }
    own
}

/// Keeps `nullable`, and makes JSON Schema, which does not know it, admit `null` too.
fn admit_null(mut out: Object) -> Object {
    let is_bound = ["$ref", "allOf", "oneOf", "const", "not", "if"]
        .iter()
        .any(|keyword| out.contains_key(*keyword));
    if is_bound {
        let description = out.shift_remove("description");
        out.shift_remove("nullable");
        out = Object::from_iter([("anyOf".to_owned(), json!([out]))]);
        out.extend(description.map(|text| ("description".to_owned(), text)));
    }
    add_once(out.get_mut("anyOf"), json!({ "type": "null" }));
    if let Some(types @ Value::String(_)) = out.get_mut("type") {
        *types = json!([types.take()]);
    }
    add_once(out.get_mut("type"), "null".into());
    add_once(out.get_mut("enum"), Value::Null);
    out.insert("nullable".to_owned(), true.into());
    out
}
