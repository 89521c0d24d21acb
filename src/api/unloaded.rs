//! Finds the path items, operations, parameters and bodies whose references lead nowhere, and the
//! parameters that have no location.

use std::collections::HashSet;

use super::{Api, Location, Place, index};

impl Api {
    /// The first of them, with its pointer. A body counts only `with_bodies`, and only as far as
    /// its schema declares top-level fields.
    pub fn first_unloaded_part(&self, with_bodies: bool) -> Option<String> {
        let root = Place::root(&self.document);
        let mut walk = Walk { with_bodies, seen: HashSet::new() };
        let mut tables = index::PATH_TABLES.into_iter().filter_map(|key| root.member(key));
        tables.try_for_each(|paths| walk.paths(&paths)).err()
    }
}

struct Walk {
    with_bodies: bool,
    /// The pointers of path items and schemas, to which any number of references may lead.
    seen: HashSet<String>,
}

impl Walk {
    fn paths(&mut self, paths: &Place) -> Result<(), String> {
        for (_, item) in load(paths)?.members().filter(|(path, _)| !path.starts_with("x-")) {
            let target = load(&item)?;
            for layer in [item, target] {
                if !self.seen.insert(layer.pointer.clone()) {
                    continue;
                }
                self.parameters(&layer)?;
                for (_, operation) in index::methods(&layer) {
                    let operation = load(&operation)?;
                    self.parameters(&operation)?;
                    self.body(&operation)?;
                }
            }
        }
        Ok(())
    }

    fn parameters(&mut self, owner: &Place) -> Result<(), String> {
        for written in items(owner, "parameters")? {
            let parameter = load(&written)?;
            match parameter.text("in").unwrap_or_default().to_ascii_lowercase().as_str() {
                // Its type decides whether `/users/\d+` matches the path.
                "path" => drop(load_member(&parameter, "schema")?),
                "body" if self.with_bodies => self.schema_of(&parameter)?,
                "body" | "formdata" => {}
                site if Location::parse(site).is_none() && parameter.text("name").is_some() => {
                    let pointer = crate::spec::shown(&parameter.pointer);
                    return Err(format!("{pointer}: the parameter has no valid `in`"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn body(&mut self, operation: &Place) -> Result<(), String> {
        if self.with_bodies
            && let Some(body) = load_member(operation, "requestBody")?
            && let Some(content) = load_member(&body, "content")?
        {
            content.members().try_for_each(|(_, media)| self.schema_of(&load(&media)?))?;
        }
        Ok(())
    }

    /// The schema, and those that it is composed of.
    fn schema_of(&mut self, owner: &Place) -> Result<(), String> {
        let mut waiting = Vec::from_iter(owner.member("schema"));
        while let Some(written) = waiting.pop() {
            let schema = load(&written)?;
            if self.seen.insert(schema.pointer.clone()) {
                for keyword in ["allOf", "anyOf", "oneOf"] {
                    waiting.extend(items(&schema, keyword)?);
                }
            }
        }
        Ok(())
    }
}

fn items<'a>(owner: &Place<'a>, key: &str) -> Result<Vec<Place<'a>>, String> {
    Ok(load_member(owner, key)?.map(|list| list.items()).unwrap_or_default())
}

fn load_member<'a>(owner: &Place<'a>, key: &str) -> Result<Option<Place<'a>>, String> {
    owner.member(key).as_ref().map(load).transpose()
}

fn load<'a>(place: &Place<'a>) -> Result<Place<'a>, String> {
    place.resolve().map_err(|flaw| format!("{}: {flaw}", crate::spec::shown(&place.pointer)))
}
