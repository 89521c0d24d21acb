//! The settings that are enums, with their names in flags and config files.

use std::{fmt, str::FromStr};

use http::Method;
use serde::{Deserialize, Serialize};

use crate::{OpenApiError, api::is_read};

/// What an operation becomes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum McpType {
    /// A tool that a model calls.
    Tool,
    /// A resource that a client reads.
    Resource,
    /// Nothing: it is neither listed nor callable.
    Skip,
}

/// What an operation does to the API. A later variant is the more cautious.
///
/// It follows from the method, unless the user says otherwise or the `operationId` names something
/// worse. Where there is no id, the last segment of the path stands for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing, so it may be repeated.
    Read,
    /// It creates or changes something.
    Write,
    /// It removes something.
    Delete,
}

impl Effect {
    pub(crate) fn of_method(method: &Method) -> Self {
        match method {
            _ if is_read(method) => Self::Read,
            &Method::DELETE => Self::Delete,
            _ => Self::Write,
        }
    }

    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::Delete => "deletes",
        }
    }
}

/// What a GET becomes when no route rule matches it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum GetAs {
    /// A resource.
    #[default]
    Resource,
    /// A read-only tool.
    Tool,
    /// Both, since many clients never show resources to the model.
    Both,
}

/// How OpenAPI schemas become JSON Schema.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SchemaProfile {
    /// Keeps composition and annotations. A reference stays only at a cycle or where inlining
    /// would explode, and its target then travels in the same schema.
    #[default]
    Faithful,
    /// What every model API accepts: no references, `allOf` merged, about 16 KB a tool.
    Portable,
    /// For model APIs that take only one `type`, `description`, `properties`, `required`, `items`
    /// and `enum` of strings. The rest is said in words, and what has no such form is given as JSON
    /// in a string.
    Basic,
}

/// How an object goes into a query or a form where the document declares no style.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Nested {
    /// `a[b][c]=1`
    Brackets,
    /// `a.b.c=1`
    Dots,
    /// `a={"b":{"c":1}}`
    Json,
}

/// How a tool gives a long list, where there is a result budget.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Lists {
    /// With less in each record. A call's `_fields` gets the rest.
    #[default]
    Brief,
    /// As the API sent it.
    Whole,
}

/// How operations are listed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// `Search` above 100 tools or 100 KB of listing, and otherwise `Tools`.
    Auto,
    /// One tool for each operation.
    #[default]
    Tools,
    /// Four tools that find, describe and call the operations.
    Search,
}

/// Which calls are sent only once they are approved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ask {
    /// Those whose effect is to delete.
    Deletes,
    /// All but reads.
    Writes,
}

macro_rules! words {
    ($choice:ident: $($variant:ident = $word:literal),+) => {
        impl $choice {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word for it in flags and config files.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl FromStr for $choice {
            type Err = OpenApiError;

            fn from_str(word: &str) -> Result<Self, OpenApiError> {
                let known = Self::ALL.iter().find(|choice| choice.as_str() == word);
                known.copied().ok_or_else(|| {
                    let reason = format!("expected one of {}", [$($word),+].join(", "));
                    OpenApiError::invalid(word, reason)
                })
            }
        }
    };
}

words!(McpType: Tool = "tool", Resource = "resource", Skip = "skip");
words!(Ask: Deletes = "deletes", Writes = "writes");
words!(Effect: Read = "read", Write = "write", Delete = "delete");
words!(GetAs: Both = "both", Resource = "resource", Tool = "tool");
words!(SchemaProfile: Portable = "portable", Faithful = "faithful", Basic = "basic");
words!(Nested: Brackets = "brackets", Dots = "dots", Json = "json");
words!(Lists: Brief = "brief", Whole = "whole");
words!(Mode: Auto = "auto", Tools = "tools", Search = "search");
