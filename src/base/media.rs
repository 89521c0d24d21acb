//! Tells from a media type how its content is written.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Xml,
    Form,
    Multipart,
    Text,
    Binary,
    /// A guess from part of the name, as in `application/json5`.
    LikelyJson,
    /// A guess from the end of the name, as in `application/ecmascript`.
    LikelyText,
    Unknown,
}

impl Syntax {
    /// Whether the type says that it is text. For a guess, only the bytes can tell.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Json | Self::Xml | Self::Form | Self::Text)
    }

    /// `essence` is in lower case, without parameters.
    pub fn of(essence: &str) -> Self {
        const SEQUENCES: [&str; 4] = ["ndjson", "jsonl", "json-seq", "json-lines"];
        const TEXTS: [&str; 8] = ["xml", "yaml", "toml", "csv", "graphql", "sql", "script", "jwt"];
        if essence == "application/json" {
            return Self::Json;
        }
        let (family, subtype) = essence.split_once('/').unwrap_or((essence, ""));
        // A suffix names the syntax (RFC 6839), as in `problem+json` and `svg+xml`.
        let suffix = subtype.rsplit('+').next().unwrap_or_default();
        match (family, suffix.strip_prefix("x-").unwrap_or(suffix)) {
            ("multipart", _) => Self::Multipart,
            (_, "json") => Self::Json,
            (_, "xml") => Self::Xml,
            (_, "www-form-urlencoded") => Self::Form,
            _ if SEQUENCES.iter().any(|sequence| subtype.contains(sequence)) => Self::Text,
            (_, versioned) if versioned.split('-').any(|word| word == "json") => Self::Json,
            ("text", _) | (_, "yaml" | "toml" | "javascript" | "csv") => Self::Text,
            ("image" | "audio" | "video" | "font", _) | (_, "pdf" | "zip" | "gzip") => Self::Binary,
            _ if subtype.contains("json") => Self::LikelyJson,
            _ if TEXTS.iter().any(|text| subtype.ends_with(text)) => Self::LikelyText,
            _ => Self::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_suffix_decides_before_any_other_part_of_the_name() {
        for (essence, syntax) in [
            ("application/jsonlogic+json", Syntax::Json),
            ("application/x-amz-json-1.1", Syntax::Json),
            ("application/json-seq", Syntax::Text),
            ("image/svg+xml", Syntax::Xml),
            ("application/json5", Syntax::LikelyJson),
        ] {
            assert_eq!(Syntax::of(essence), syntax, "{essence}");
        }
    }
}
