//! Declares each setting once: its flag, its config key, its scope, and how its values merge.

use std::path::{Path, PathBuf};

use super::values;

/// Where a setting may be given.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scope {
    /// For one API. Shared, it could hand an API the credential, the address or the trust that
    /// was meant for another.
    OneApi,
    /// For one API, or once for all.
    AnyApi,
    /// Once for all APIs.
    AllApis,
    /// In the config file's `[server]` table.
    Server,
}

/// What the code needs to know of a setting without its value.
pub struct Row {
    pub field: &'static str,
    pub scope: Scope,
    #[cfg(test)]
    pub is_anchored: bool,
}

impl Row {
    /// The config key, which is also the flag's name.
    pub fn key(&self) -> String {
        self.field.replace('_', "-")
    }
}

/// Declares a struct of settings. Each field is a flag and a config key of the same name, and is
/// followed by `=> SCOPE, MERGE`, and by an [`Anchor`] if it holds a path.
macro_rules! settings {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident {$(
            $(#[$($field_attribute:tt)*])*
            $visibility:vis $field:ident: $type:ty => $scope:ident, $merge:ident $(, $anchor:ident)?;
        )*}
    ) => {
        #[derive(Clone, Default, clap::Args, serde::Deserialize)]
        $(#[$attribute])*
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {$(
            $(#[$($field_attribute)*])*
            $visibility $field: $type,
        )*}

        impl table::Group for $name {
            const ROWS: &[table::Row] = &[$(table::Row {
                field: stringify!($field),
                scope: table::Scope::$scope,
                #[cfg(test)]
                is_anchored: !stringify!($($anchor)?).is_empty(),
            }),*];

            fn overridden_by(mut self, later: &Self) -> Self {
                use table::Merge;
                let schemes = [$(table::$merge.schemes(&later.$field)),*].concat();
                $(table::$merge.merge(&mut self.$field, &later.$field, &schemes);)*
                self
            }

            fn anchor_paths(&mut self, _folder: &std::path::Path) {
                $($(self.$field.iter_mut().for_each(|value| {
                    table::Anchor::anchor(&table::$anchor, value, _folder);
                });)?)*
            }
        }
    };
}
pub(super) use settings;

/// A struct that [`settings!`] has declared.
pub trait Group {
    const ROWS: &[Row];

    /// Lays `later` over these settings, each by its own rule.
    #[must_use]
    fn overridden_by(self, later: &Self) -> Self;

    /// Makes each relative path start from `folder`.
    fn anchor_paths(&mut self, folder: &Path);

    fn keys() -> Vec<String> {
        Self::ROWS.iter().map(Row::key).collect()
    }

    fn scope_of(key: &str) -> Option<Scope> {
        Self::ROWS.iter().find(|row| row.key() == key).map(|row| row.scope)
    }
}

/// How a later value, such as a flag's, combines with an earlier one, such as the config file's.
pub trait Merge<T> {
    /// The security schemes that this value gives a credential for.
    fn schemes<'a>(&self, _value: &'a T) -> Vec<&'a str> {
        Vec::new()
    }

    /// `schemes` are those that any of the later settings gives a credential for.
    fn merge(&self, earlier: &mut T, later: &T, schemes: &[&str]);
}

/// The later value counts, if one was given.
pub struct Replace;
/// The lists add up.
pub struct Append;
/// The lists of `SCHEME=...` add up, but a scheme's later credential wins, of whatever kind.
pub struct ByScheme;

impl<T: Clone> Merge<Option<T>> for Replace {
    fn merge(&self, earlier: &mut Option<T>, later: &Option<T>, _: &[&str]) {
        *earlier = later.clone().or(earlier.take());
    }
}

impl Merge<bool> for Replace {
    fn merge(&self, earlier: &mut bool, later: &bool, _: &[&str]) {
        *earlier |= later;
    }
}

impl<T: Clone> Merge<Vec<T>> for Append {
    fn merge(&self, earlier: &mut Vec<T>, later: &Vec<T>, _: &[&str]) {
        earlier.extend_from_slice(later);
    }
}

impl Merge<Vec<String>> for ByScheme {
    fn schemes<'a>(&self, entries: &'a Vec<String>) -> Vec<&'a str> {
        entries.iter().map(|entry| scheme_of(entry)).collect()
    }

    fn merge(&self, earlier: &mut Vec<String>, later: &Vec<String>, schemes: &[&str]) {
        earlier.retain(|entry| !schemes.contains(&scheme_of(entry)));
        earlier.extend_from_slice(later);
    }
}

pub(super) fn scheme_of(entry: &str) -> &str {
    entry.split_once('=').map_or(entry, |(scheme, _)| scheme)
}

/// Makes the relative path in a value start from a folder.
pub trait Anchor<T> {
    fn anchor(&self, value: &mut T, folder: &Path);
}

pub struct IsPath;
pub struct IsPathOrUrl;
/// `SCHEME=COMMAND`.
pub struct IsCommand;
/// `COMMAND`.
pub struct IsBareCommand;

impl Anchor<PathBuf> for IsPath {
    fn anchor(&self, path: &mut PathBuf, folder: &Path) {
        *path = values::anchored(folder, &*path);
    }
}

impl Anchor<String> for IsPathOrUrl {
    fn anchor(&self, spec: &mut String, folder: &Path) {
        *spec = values::anchored_spec(folder, std::mem::take(spec));
    }
}

impl Anchor<String> for IsCommand {
    fn anchor(&self, entry: &mut String, folder: &Path) {
        if let Some((scheme, command)) = entry.split_once('=')
            && let Some(anchored) = values::anchored_command(folder, command)
        {
            *entry = format!("{scheme}={anchored}");
        }
    }
}

impl Anchor<String> for IsBareCommand {
    fn anchor(&self, command: &mut String, folder: &Path) {
        if let Some(anchored) = values::anchored_command(folder, command) {
            *command = anchored;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::{HttpSettings, ProcessSettings, Settings},
        *,
    };

    fn check_flags<T: Group + clap::Args>() {
        let command = T::augment_args(clap::Command::new("flags"));
        assert!(command.get_arguments().next().is_some());
        for flag in command.get_arguments() {
            let name = flag.get_long().unwrap();
            let row = T::ROWS.iter().find(|row| row.key() == name);
            let row = row.unwrap_or_else(|| panic!("--{name} has no row of its name"));
            let value = flag.get_value_names().unwrap_or_default().join(" ");
            let takes_a_path =
                ["FILE", "DIR", "COMMAND", "SCHEME=COMMAND"].contains(&value.as_str());
            assert_eq!(row.is_anchored, takes_a_path, "--{name} takes {value}");
        }
    }

    #[test]
    fn each_flag_has_a_row_and_each_path_an_anchor() {
        check_flags::<Settings>();
        check_flags::<HttpSettings>();
        check_flags::<ProcessSettings>();
    }
}
