//! Looks at a portable schema and the branches of its unions as one.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::schema::written::{Object, is_file};

/// A schema that is no union, after the schemas whose unions lead to it. All of them hold.
pub(super) struct Form<'a>(Vec<&'a Object>);

pub(super) struct Flat<'a> {
    /// Each schema once, the owner of a union before its branches.
    pub parts: Vec<&'a Object>,
    /// Without those that admit only `null`.
    pub forms: Vec<Form<'a>>,
    pub is_nullable: bool,
}

impl<'a> Form<'a> {
    pub fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.0.iter().rev().find_map(|schema| schema.get(keyword))
    }

    /// Empty for any type.
    pub fn types(&self) -> Vec<&'a str> {
        match self.get("type") {
            None if self.get("properties").is_some() => vec!["object"],
            types => list(types).iter().filter_map(Value::as_str).collect(),
        }
    }

    pub fn choices(&self) -> Option<impl Iterator<Item = &'a Value> + use<'a>> {
        let constant = self.get("const").map(std::slice::from_ref);
        let choices = constant.or_else(|| Some(self.get("enum")?.as_array()?))?;
        Some(choices.iter().filter(|choice| !choice.is_null()))
    }

    /// The schema at the end of its unions.
    pub fn own(&self) -> Option<&'a Object> {
        self.0.last().copied()
    }
}

impl<'a> Flat<'a> {
    pub fn of(schemas: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut flat = Self { parts: Vec::new(), forms: Vec::new(), is_nullable: false };
        schemas.into_iter().for_each(|schema| flat.add(schema, &mut Vec::new()));
        flat
    }

    fn add(&mut self, schema: &'a Object, owners: &mut Vec<&'a Object>) {
        let is_null = |name: &Value| name == "null";
        self.is_nullable |= list(schema.get("type")).iter().any(is_null);
        if schema.get("type").is_some_and(is_null) {
            return;
        }
        self.parts.push(schema);
        owners.push(schema);
        // In the portable profile, `allOf` holds only further unions.
        let branches = objects(schema.get("anyOf")).chain(objects(schema.get("allOf")));
        let branches: Vec<_> = branches.collect();
        match branches[..] {
            [] => self.forms.push(Form(owners.clone())),
            // As JSON text, a file's object could not be told from a file that holds JSON.
            [_, file] if is_file(file) => {
                self.parts.push(file);
                self.forms.push(Form(vec![schema, file]));
            }
            _ => branches.into_iter().for_each(|branch| self.add(branch, owners)),
        }
        owners.pop();
    }

    /// The one type of all its values but `null`.
    pub fn kind(&self) -> Option<&'a str> {
        let mut kinds = IndexSet::new();
        for form in &self.forms {
            let types = form.types();
            kinds.extend(types.iter().copied().filter(|name| *name != "null"));
            kinds.extend(types.is_empty().then_some(""));
        }
        if kinds.contains("number") {
            kinds.swap_remove("integer");
        }
        kinds.first().copied().filter(|kind| kinds.len() == 1 && !kind.is_empty())
    }

    /// The values that it admits, if each form lists its own.
    pub fn choices(&self) -> Option<Vec<&'a Value>> {
        let each: Vec<_> = self.forms.iter().map(Form::choices).collect::<Option<_>>()?;
        let all: IndexSet<_> = each.into_iter().flatten().collect();
        (!all.is_empty()).then(|| all.into_iter().collect())
    }

    pub fn has_fields(&self) -> bool {
        self.parts.iter().any(|part| properties(part).next().is_some())
    }

    /// The schemas of each field. One that only narrows a field of its union's owner is left out.
    pub fn fields(&self) -> IndexMap<&'a str, Vec<&'a Object>> {
        let mut fields: IndexMap<_, Vec<_>> = IndexMap::new();
        for (name, field) in self.parts.iter().flat_map(|part| properties(part)) {
            let known = fields.entry(name).or_default();
            let says_type = field.contains_key("type") || field.contains_key("anyOf");
            if known.first().is_none_or(|first| says_type && *first != field) {
                known.push(field);
            }
        }
        fields
    }

    /// The fields that every form requires.
    pub fn required(&self) -> Vec<&'a str> {
        let of_form = |form: &Form<'a>| form.0.iter().flat_map(|it| required(it)).collect();
        let mut forms = self.forms.iter().map(of_form);
        let mut common: IndexSet<_> = forms.next().unwrap_or_default();
        forms.for_each(|other| common.retain(|name| other.contains(name)));
        common.into_iter().collect()
    }

    pub fn items(&self) -> impl Iterator<Item = &'a Object> {
        let mut seen = HashSet::new();
        let each = self.parts.iter().flat_map(|part| {
            let is_tuple = part.contains_key("prefixItems");
            let rest = objects(part.get("items")).filter(move |it| !is_tuple || !it.is_empty());
            objects(part.get("prefixItems")).chain(rest)
        });
        each.filter(move |item| seen.insert(*item))
    }
}

/// The items of a list, or a lone value.
fn list(value: Option<&Value>) -> &[Value] {
    value.map_or(&[], |value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
}

pub(super) fn objects(value: Option<&Value>) -> impl Iterator<Item = &Object> {
    list(value).iter().filter_map(Value::as_object)
}

pub(super) fn properties(schema: &Object) -> impl Iterator<Item = (&str, &Object)> {
    let fields = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    fields.filter_map(|(name, field)| Some((name.as_str(), field.as_object()?)))
}

pub(super) fn required(schema: &Object) -> impl Iterator<Item = &str> {
    list(schema.get("required")).iter().filter_map(Value::as_str)
}
