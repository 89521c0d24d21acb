//! Reads a config file. A fault is reported with its line but never quotes it, since a secret may
//! have been pasted there.

use std::{borrow::Cow, collections::HashMap, fmt::Display, fs, ops::Range, path::Path};

use serde::de::DeserializeOwned;
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use super::{
    Group, HttpSettings, ProcessSettings, Settings,
    route::{ACTION_KEYS, MATCHING_KEYS},
    secrets::has_value_name,
    table::Scope,
    toolkit::{self, Toolkit},
    variables::{self, Variables},
};
use crate::cli::failure::{Failure, Result, suggestion};
use turbomcp_openapi::decode_text;

const BACKSLASH: &str = "in double quotes a backslash starts an escape, so put a Windows path or \
                         a pattern in 'single quotes'";

#[derive(Default)]
pub struct ConfigFile {
    /// The settings above the first table: of the only API, or shared by all.
    pub top: Settings,
    /// Each `[api.PREFIX]` table.
    pub apis: Vec<(String, Settings)>,
    pub http: HttpSettings,
    pub process: ProcessSettings,
    pub variables: Variables,
    pub toolkit: Toolkit,
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read(path).and_then(decode_text).map_err(|error| {
            Failure::usage(format!("--config: cannot read {}: {error}", path.display()))
        })?;
        Reader { path, text: &text }.file()
    }
}

type Table<'a> = Spanned<DeTable<'a>>;

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
}

impl<'a> Reader<'a> {
    fn file(&self) -> Result<ConfigFile> {
        let mut top = DeTable::parse(self.text).map_err(|error| self.syntax_fault(&error))?;
        self.check_version(top.get_mut().remove("version"))?;
        let mut file = ConfigFile::default();
        for (key, value) in top.get_mut().iter_mut() {
            self.read_strings(key.get_ref(), value, &mut file.variables)?;
        }
        if let Some(server) = top.get_mut().remove("server") {
            (file.http, file.process) = self.server(self.table(server, "[server]")?)?;
        }
        if let Some(apis) = top.get_mut().remove("api") {
            for (prefix, api) in self.table(apis, "[api.PREFIX]")?.into_inner() {
                let settings = self.api(self.table(api, "[api.PREFIX]")?)?;
                file.apis.push((prefix.into_inner().into_owned(), settings));
            }
        }
        file.toolkit = self.toolkit(&mut top)?;
        file.top = self.settings(top, &[&["api", "server"][..], &toolkit::KEYS].concat())?;
        Ok(file)
    }

    /// Takes the toolkit's keys out of `top`.
    fn toolkit(&self, top: &mut Table<'a>) -> Result<Toolkit> {
        let own = toolkit::KEYS.iter().filter_map(|key| top.get_mut().remove_entry(*key));
        let own: DeTable<'_> = own.collect();
        for (key, known) in [("tool", toolkit::TOOL_KEYS), ("prompt", toolkit::PROMPT_KEYS)] {
            let Some(value) = own.get(key) else { continue };
            let refusal =
                || self.fault(value.span(), format!("expected tables, written [[{key}]]"));
            let known: Vec<_> = known.iter().map(ToString::to_string).collect();
            for table in value.get_ref().as_array().ok_or_else(refusal)? {
                self.check_keys(table.get_ref().as_table().ok_or_else(refusal)?, &known)?;
            }
        }
        let mut lines = HashMap::new();
        for (key, value) in &own {
            self.find_lines(key.get_ref().to_string(), value, &mut lines);
        }
        let mut toolkit: Toolkit = self.values(Spanned::new(top.span(), own))?;
        (toolkit.config, toolkit.lines) = (self.path.to_owned(), lines);
        Ok(toolkit)
    }

    /// Records the line of the value at `place`, and of each within it but for a schema's.
    fn find_lines(
        &self,
        place: String,
        value: &Spanned<DeValue>,
        lines: &mut HashMap<String, usize>,
    ) {
        for (position, item) in value.get_ref().as_array().into_iter().flatten().enumerate() {
            self.find_lines(format!("{place}[{position}]"), item, lines);
        }
        for (key, member) in
            value.get_ref().as_table().filter(|_| place.ends_with(']')).into_iter().flatten()
        {
            self.find_lines(format!("{place}.{}", key.get_ref()), member, lines);
        }
        lines.insert(place, self.line_of(value.span()));
    }

    /// Expands the variables in each string under `key`, and refuses a path that TOML has mangled.
    fn read_strings(
        &self,
        key: &str,
        value: &mut Spanned<DeValue<'_>>,
        read: &mut Variables,
    ) -> Result<()> {
        let span = value.span();
        let is_path = || key == "spec" || has_value_name(key, &["FILE", "DIR"]);
        match value.get_mut() {
            DeValue::String(text) if text.contains(char::is_control) && is_path() => {
                Err(self.fault(span, format!("the path holds a control character; {BACKSLASH}")))
            }
            // A header keeps its variables secret, and a command may pass them to a shell.
            DeValue::String(text)
                if text.contains("${") && !has_value_name(key, &["HEADER", "COMMAND", "VAR"]) =>
            {
                let unset = |name| format!("the environment variable {name} is empty or not set");
                *text = variables::expand(text, read)
                    .map_err(|name| self.fault(span, unset(name)))?
                    .into();
                Ok(())
            }
            DeValue::Array(items) => {
                items.iter_mut().try_for_each(|item| self.read_strings(key, item, read))
            }
            DeValue::Table(table) => table
                .iter_mut()
                .try_for_each(|(key, value)| self.read_strings(key.get_ref(), value, read)),
            _ => Ok(()),
        }
    }

    fn check_version(&self, version: Option<Spanned<DeValue<'_>>>) -> Result<()> {
        let Some(version) = version else {
            return Err(self.fault(0..0, "the file must start with `version = 1`"));
        };
        if version.get_ref().as_integer().is_some_and(|number| number.as_str() == "1") {
            return Ok(());
        }
        Err(self.fault(version.span(), "this release reads only `version = 1`, without quotes"))
    }

    fn server(&self, mut http: Table<'a>) -> Result<(HttpSettings, ProcessSettings)> {
        self.check_keys(http.get_ref(), &server_keys())?;
        let keys = ProcessSettings::keys();
        let process = keys.iter().filter_map(|key| http.get_mut().remove_entry(key.as_str()));
        let process: DeTable<'_> = process.collect();
        let process = self.values(Spanned::new(http.span(), process))?;
        let (mut http, mut process): (HttpSettings, ProcessSettings) =
            (self.values(http)?, process);
        http.anchor_paths(self.folder());
        process.anchor_paths(self.folder());
        Ok((http, process))
    }

    fn api(&self, table: Table<'a>) -> Result<Settings> {
        let span = table.span();
        let is_for_all =
            |key: &&Spanned<Cow<str>>| Settings::scope_of(key.get_ref()) == Some(Scope::AllApis);
        if let Some(key) = table.get_ref().keys().find(is_for_all) {
            let message = format!("all APIs share one `{}`; move it to the top", key.get_ref());
            return Err(self.fault(key.span(), message));
        }
        let settings = self.settings(table, &[])?;
        if settings.spec.is_none() {
            return Err(self.fault(span, "this API needs `spec`, the path or URL of its document"));
        }
        Ok(settings)
    }

    fn settings(&self, table: Table<'a>, subtables: &[&str]) -> Result<Settings> {
        let mut keys = Settings::keys();
        keys.extend(subtables.iter().map(ToString::to_string));
        self.check_keys(table.get_ref(), &keys)?;
        let routes = table.get_ref().get("route").and_then(|routes| routes.get_ref().as_array());
        let routes: Vec<_> = routes.into_iter().flatten().collect();
        for route in routes.iter().filter_map(|route| route.get_ref().as_table()) {
            let keys = ACTION_KEYS.iter().chain(MATCHING_KEYS).map(ToString::to_string);
            self.check_keys(route, &keys.collect::<Vec<_>>())?;
        }
        // One key at a time, so that the refusal has that key's line.
        for (key, value) in table.get_ref() {
            let alone = DeTable::from_iter([(key.clone(), value.clone())]);
            let alone: Settings = self.values(Spanned::new(key.span(), alone))?;
            alone.refuse_written_secrets().map_err(|failure| self.fault(key.span(), failure))?;
        }
        let has_no_action = |route: &DeValue| ACTION_KEYS.iter().all(|it| route.get(*it).is_none());
        if let Some(route) = routes.into_iter().find(|route| has_no_action(route.get_ref())) {
            let message = format!("missing field `as`; give one of {}", ACTION_KEYS.join(", "));
            return Err(self.fault(route.span(), message));
        }
        let mut settings: Settings = self.values(table)?;
        settings.anchor_paths(self.folder());
        Ok(settings)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(self.path)
    }

    fn check_keys(&self, table: &DeTable<'_>, known: &[String]) -> Result<()> {
        let unknown = table.keys().filter(|key| !known.iter().any(|known| known == key.get_ref()));
        let Some(key) = unknown.min_by_key(|key| key.span().start) else { return Ok(()) };
        let name = key.get_ref().to_string();
        let advice = if server_keys().contains(&name) {
            " here; it belongs in the [server] table".to_owned()
        } else if toolkit::KEYS.contains(&name.as_str()) {
            " here; it belongs at the top of the file, under no other table".to_owned()
        } else if Settings::keys().contains(&name) {
            " here; it belongs above the first table, or in an [api.PREFIX] table".to_owned()
        } else {
            suggestion(&name, known.iter().map(String::as_str))
                .unwrap_or_else(|| format!("; the keys here are {}", known.join(", ")))
        };
        Err(self.fault(key.span(), format!("unknown key `{name}`{advice}")))
    }

    fn table(&self, value: Spanned<DeValue<'a>>, header: &str) -> Result<Table<'a>> {
        let span = value.span();
        match value.into_inner() {
            DeValue::Table(table) => Ok(Spanned::new(span, table)),
            _ => Err(self.fault(span, format!("expected a table, written {header}"))),
        }
    }

    fn values<T: DeserializeOwned>(&self, table: Table<'_>) -> Result<T> {
        T::deserialize(Deserializer::from(table)).map_err(|error| self.toml_fault(&error))
    }

    fn syntax_fault(&self, error: &toml::de::Error) -> Failure {
        let span = error.span().unwrap_or_default();
        let before = self.text.get(..span.start).unwrap_or_default();
        let line = self.text.split('\n').nth(before.matches('\n').count()).unwrap_or_default();
        if line.trim_start().starts_with("```") {
            self.fault(span, "this is a Markdown code fence; remove the ``` lines")
        } else if line.contains('"') && line.contains('\\') {
            self.fault(span, format!("{}; {BACKSLASH}", error.message()))
        } else {
            self.toml_fault(error)
        }
    }

    fn toml_fault(&self, error: &toml::de::Error) -> Failure {
        self.fault(error.span().unwrap_or_default(), error.message())
    }

    fn fault(&self, span: Range<usize>, message: impl Display) -> Failure {
        Failure::usage(format!("{}, line {}: {message}", self.path.display(), self.line_of(span)))
    }

    fn line_of(&self, span: Range<usize>) -> usize {
        1 + self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count()
    }
}

fn server_keys() -> Vec<String> {
    [HttpSettings::keys(), ProcessSettings::keys()].concat()
}
