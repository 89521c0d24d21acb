//! One schema, in a form that is the same for every OpenAPI version.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::Direction;
use crate::{
    base::{json::Size, number},
    spec::{self, BYTES_PER_VALUE},
};

/// A schema in a [`Schemas`](super::Schemas) store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Id(pub(super) usize);

#[derive(Debug, Clone, Default)]
pub(crate) struct Schema {
    /// The pointer that its `$ref` names.
    pub reference: Option<Arc<str>>,
    /// In a merged schema, the pointer of the named schema that it stands for.
    pub origin: Option<Arc<str>>,
    /// The schema `false`.
    pub never: bool,
    /// None at all means any.
    pub types: Types,
    /// OpenAPI 3.0's keyword, which admits `null` whatever the rest says.
    pub nullable: bool,
    /// Stands for the bytes of a file in a multipart or binary body.
    pub is_file: bool,
    /// The valid keywords that hold no schema.
    pub keywords: Map<String, Value>,
    /// A discriminator with a long mapping, which is then not among the keywords. Every schema that
    /// extends this one inherits it, so it is shared.
    pub large_discriminator: Option<Arc<Value>>,
    /// What extensions say that the values of its `enum` mean, as a sentence.
    pub meanings: Option<Arc<str>>,
    pub properties: IndexMap<String, Id>,
    pub required: Vec<String>,
    pub pattern_properties: Vec<PatternProperty>,
    pub additional: Option<Id>,
    pub prefix_items: Vec<Id>,
    pub items: Option<Id>,
    pub all_of: Vec<Id>,
    pub unions: Vec<Union>,
    /// `not`, `if` and the other rare keywords that hold one schema.
    pub conditions: Vec<(&'static str, Id)>,
    pub dependent: IndexMap<String, Id>,
    /// In a merged schema, what could not be merged but holds too: a second `pattern` or `if`.
    pub residue: Vec<Id>,
}

#[derive(Debug, Clone)]
pub(crate) struct Union {
    pub kind: UnionKind,
    pub branches: Vec<Id>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnionKind {
    OneOf,
    AnyOf,
    /// The schemas that extend a base with a discriminator. Only a merged schema has one.
    Subtypes,
}

impl UnionKind {
    pub fn keyword(self) -> &'static str {
        if self == Self::OneOf { "oneOf" } else { "anyOf" }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct PatternProperty {
    pub pattern: String,
    /// A schema that the matching names satisfy.
    pub name: Id,
    pub value: Id,
}

impl Schema {
    pub fn of_type(types: Types) -> Self {
        Self { types, ..Self::default() }
    }

    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Id)>) -> Self {
        let properties = fields.into_iter().map(|(name, id)| (name.to_owned(), id)).collect();
        Self { properties, ..Self::of_type(Types::OBJECT) }
    }

    pub fn with(mut self, keyword: &str, value: impl Into<Value>) -> Self {
        self.keywords.insert(keyword.to_owned(), value.into());
        self
    }

    pub fn text(&self, keyword: &str) -> Option<&str> {
        self.keywords.get(keyword)?.as_str()
    }

    /// A member of its `xml` object.
    pub fn xml(&self, key: &str) -> Option<&Value> {
        self.keywords.get("xml")?.get(key)
    }

    pub fn xml_name(&self) -> Option<&str> {
        self.xml("name")?.as_str()
    }

    #[cfg(feature = "aws")]
    pub fn is_time(&self) -> bool {
        self.text("format") == Some("date-time")
    }

    /// Its default, unless that is the blank which generators put where there is none.
    pub fn default_value(&self) -> Option<&Value> {
        self.keywords.get("default").filter(|value| !value.is_null() && *value != "")
    }

    pub fn condition(&self, keyword: &str) -> Option<Id> {
        self.conditions.iter().find(|(known, _)| *known == keyword).map(|(_, id)| *id)
    }

    /// The last token of its origin: `Pet` for `/components/schemas/Pet`.
    pub fn name(&self) -> Option<String> {
        self.origin.as_deref().map(last_token)
    }

    /// Whether a property of this schema is meant only for the other direction.
    pub fn is_hidden(&self, direction: Direction) -> bool {
        let keyword = if direction == Direction::Input { "readOnly" } else { "writeOnly" };
        self.keywords.get(keyword) == Some(&Value::Bool(true))
    }

    /// Its types, or those that its other keywords suggest where the author left `type` out.
    pub fn likely_types(&self) -> Types {
        if !self.types.is_any() || !self.unions.is_empty() {
            self.types
        } else if !self.properties.is_empty() {
            Types::OBJECT
        } else if self.items.is_some() {
            Types::ARRAY
        } else {
            self.choices().iter().fold(Types::default(), |types, value| types.or(Types::of(value)))
        }
    }

    /// The values of `const` or `enum`.
    pub fn choices(&self) -> &[Value] {
        match (self.keywords.get("const"), self.keywords.get("enum")) {
            (Some(only), _) => std::slice::from_ref(only),
            (None, Some(Value::Array(values))) => values,
            _ => &[],
        }
    }

    /// The schemas that describe its fields, items and alternatives.
    pub fn children(&self) -> impl Iterator<Item = Id> {
        (self.properties.values().copied())
            .chain(self.pattern_properties.iter().map(|property| property.value))
            .chain(self.additional)
            .chain(self.prefix_items.iter().copied())
            .chain(self.items)
            .chain(self.branches())
    }

    pub(super) fn is_bare_reference(&self) -> bool {
        self.keywords.is_empty()
            && self.large_discriminator.is_none()
            && !self.nullable
            && self.types.is_any()
            && self.children().next().is_none()
            && self.required.is_empty()
            && self.all_of.is_empty()
            && self.conditions.is_empty()
            && self.dependent.is_empty()
    }

    /// The bytes of the names that it lists. Counting stops once they are over `most`.
    pub(super) fn name_bytes(&self, most: usize) -> usize {
        sum_within(self.names().map(|name| name.len() + 1), most)
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        let patterns = self.pattern_properties.iter().map(|property| &property.pattern);
        self.properties.keys().chain(&self.required).chain(self.dependent.keys()).chain(patterns)
    }

    pub fn branches(&self) -> impl Iterator<Item = Id> {
        self.unions.iter().flat_map(|union| union.branches.iter().copied())
    }
}

/// The sum, or a part of it that is already over `most`.
pub(super) fn sum_within(mut sizes: impl Iterator<Item = usize>, most: usize) -> usize {
    let add = |sum: usize, size| if sum + size > most { Err(sum + size) } else { Ok(sum + size) };
    sizes.try_fold(0, add).unwrap_or_else(|over| over)
}

pub(super) fn last_token(pointer: &str) -> String {
    spec::unescape(pointer.rsplit('/').next().unwrap_or_default()).into_owned()
}

/// A set of JSON types.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub const STRING: Self = Self(1);
    pub const INTEGER: Self = Self(2);
    /// Every integer is a number, so this holds both bits.
    pub const NUMBER: Self = Self(2 | 4);
    pub const BOOLEAN: Self = Self(8);
    pub const ARRAY: Self = Self(16);
    pub const OBJECT: Self = Self(32);
    pub const NULL: Self = Self(64);

    const NAMED: [(&str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    pub fn named(name: &str) -> Option<Self> {
        let found = Self::NAMED.iter().find(|(known, _)| name.eq_ignore_ascii_case(known));
        found.map(|(_, types)| *types)
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(n) if n.as_f64().is_some_and(|n| n.fract() == 0.0) => Self::INTEGER,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => match number::literal(value) {
                None => Self::STRING,
                Some(digits) if number::is_integer(digits) => Self::INTEGER,
                Some(_) => number::exact(value).map_or(Self::NUMBER, |it| Self::of(&it.into())),
            },
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn is_any(self) -> bool {
        self.0 == 0
    }

    /// Whether it names all of `other`.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn admits(self, value: &Value) -> bool {
        self.is_any() || self.has(Self::of(value))
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// What both admit. Where that is nothing the document is at fault, and `stronger` stands.
    pub fn narrowed_by(self, stronger: Self) -> Self {
        match self.0 & stronger.0 {
            0 if stronger.is_any() => self,
            0 => stronger,
            both => Self(both),
        }
    }

    pub fn names(self) -> Vec<&'static str> {
        let is_implied = |types| types == Self::INTEGER && self.has(Self::NUMBER);
        let named = Self::NAMED.iter().filter(|(_, types)| self.has(*types) && !is_implied(*types));
        named.map(|(name, _)| *name).collect()
    }

    /// The value of the `type` keyword, with `null` added if `nullable`.
    pub fn keyword(self, nullable: bool) -> Option<Value> {
        let types = if nullable && !self.is_any() { self.or(Self::NULL) } else { self };
        match types.names().as_slice() {
            [] => None,
            [only] => Some((*only).into()),
            several => Some(several.into()),
        }
    }
}

/// About how many bytes a schema holds, without the schemas that it links to.
pub(super) fn footprint(schema: &Schema) -> usize {
    let names = schema.names().map(|name| BYTES_PER_VALUE + name.len());
    let lists = [&schema.prefix_items, &schema.all_of, &schema.residue];
    let links = lists.into_iter().chain(schema.unions.iter().map(|union| &union.branches));
    let links = links.map(|ids| size_of_val(ids.as_slice()));
    names.chain(links).chain(schema.keywords.values().map(value_footprint)).sum()
}

pub(super) fn value_footprint(value: &Value) -> usize {
    let size = Size::of(value);
    (size.values + size.objects) * BYTES_PER_VALUE + size.text_bytes
}
