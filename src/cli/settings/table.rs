//! Declares each setting once: its flag, its config key, its scope and its effect.

use std::path::Path;

use turbomcp_openapi::{
    Filter, Loader, Network, OpenApiError, OpenApiProvider,
    mcp::{http::HttpOptions, rmcp::StdioOptions},
};

use crate::cli::failure::{Failure, Result, flag_error};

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

/// What `login` does with a setting.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It finds the document, chooses the scopes or reaches a server, so an advised `login` command
    /// repeats it.
    Login,
    /// `login` can do without it.
    Calls,
    /// `login` drops it, so that its variables need not be set.
    Secret,
}

/// What a setter changes.
pub enum Target<'a> {
    /// The part of the network settings that the JWT issuer is reached with too.
    Connections(&'a mut Network),
    Network(&'a mut Network),
    Loader(&'a mut Loader),
    Provider(&'a mut OpenApiProvider),
    Filter(&'a mut Filter),
    Http(&'a mut HttpOptions),
    Stdio(&'a mut StdioOptions),
}

/// What the code needs to know of a setting without its value.
pub struct Row {
    pub field: &'static str,
    pub scope: Scope,
    #[cfg(test)]
    pub is_anchored: bool,
}

/// The config key of a field, which is also its flag's name.
pub fn key(field: &str) -> String {
    field.replace('_', "-")
}

/// Declares a struct of settings. Each field is a flag and a config key of the same name. It is
/// followed by:
///
/// - `=> SCOPE`, and for an API's setting `+ ROLE`;
/// - `, anchor(FUNCTION)` if it holds a path;
/// - `, unique(FUNCTION)` if its entries replace the earlier ones with the same key, in every such
///   field;
/// - `=> TARGET(SETTER)`, which is run for each value given. A setting has none if it takes effect
///   only together with others, or in the command itself.
macro_rules! settings {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident {$(
            $(#[$($field_attribute:tt)*])*
            $visibility:vis $field:ident: $type:ty => $scope:ident $(+ $role:ident)?
                $(, anchor($anchor:path))? $(, unique($unique:path))?
                $(=> $target:ident($setter:expr))*;
        )*}
    ) => {
        #[derive(Clone, Default, clap::Args, serde::Deserialize)]
        $(#[$attribute])*
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {$(
            $(#[$($field_attribute)*])*
            $visibility $field: $type,
        )*}

        #[allow(unused_variables, unused_mut, reason = "not every group has each kind of row")]
        impl table::Group for $name {
            const ROWS: &[table::Row] = &[$(table::Row {
                field: stringify!($field),
                scope: table::Scope::$scope,
                #[cfg(test)]
                is_anchored: !stringify!($($anchor)?).is_empty(),
            }),*];

            fn overridden_by(mut self, later: &Self) -> Self {
                let mut keys: Vec<&str> = Vec::new();
                $($(keys.extend(later.$field.iter().map(|entry| $unique(entry)));)?)*
                $($(self.$field.retain(|entry| !keys.contains(&$unique(entry)));)?)*
                $(table::Field::merge(&mut self.$field, &later.$field);)*
                self
            }

            fn anchor_paths(&mut self, folder: &std::path::Path) {
                $($(self.$field.iter_mut().for_each(|value| *value = $anchor(folder, &*value));)?)*
            }

            fn clear(&mut self, role: table::Role) {
                $($(if role == table::Role::$role {
                    self.$field = Default::default();
                })?)*
            }

            fn apply(&self, mut target: table::Target<'_>) -> Result<()> {
                $($(if let table::Target::$target(target) = &mut target {
                    table::set(&mut **target, stringify!($field), &self.$field, $setter)?;
                })*)*
                Ok(())
            }
        }
    };
}
pub(super) use settings;

/// A struct that [`settings!`] has declared.
pub trait Group {
    const ROWS: &[Row];

    /// Lays `later`, such as the flags, over these settings, such as the config file's.
    #[must_use]
    fn overridden_by(self, later: &Self) -> Self;

    /// Makes each relative path start from `folder`.
    fn anchor_paths(&mut self, folder: &Path);

    /// Unsets each setting that has this role.
    fn clear(&mut self, role: Role);

    /// Runs the setters for this target, in the order of their rows.
    fn apply(&self, target: Target<'_>) -> Result<()>;

    fn keys() -> Vec<String> {
        Self::ROWS.iter().map(|row| key(row.field)).collect()
    }

    fn scope_of(name: &str) -> Option<Scope> {
        Self::ROWS.iter().find(|row| key(row.field) == name).map(|row| row.scope)
    }
}

/// The type of a setting: one value, a switch or a list.
pub trait Field {
    type Value;

    fn values(&self) -> &[Self::Value];

    /// A later value replaces an earlier one, and lists add up.
    fn merge(&mut self, later: &Self);
}

impl<T: Clone> Field for Option<T> {
    type Value = T;

    fn values(&self) -> &[T] {
        self.as_slice()
    }

    fn merge(&mut self, later: &Self) {
        *self = later.clone().or(self.take());
    }
}

impl Field for bool {
    type Value = ();

    fn values(&self) -> &[()] {
        if *self { &[()] } else { &[] }
    }

    fn merge(&mut self, later: &Self) {
        *self |= later;
    }
}

impl<T: Clone> Field for Vec<T> {
    type Value = T;

    fn values(&self) -> &[T] {
        self
    }

    fn merge(&mut self, later: &Self) {
        self.extend_from_slice(later);
    }
}

/// What a setter may return. A failure gets the flag's name.
pub trait Outcome<T> {
    fn for_flag(self, flag: &str) -> Result<T>;
}

impl<T> Outcome<T> for T {
    fn for_flag(self, _: &str) -> Result<T> {
        Ok(self)
    }
}

impl<T> Outcome<T> for std::result::Result<T, OpenApiError> {
    fn for_flag(self, flag: &str) -> Result<T> {
        self.map_err(flag_error(flag))
    }
}

/// A `Failure` names its flag already.
impl<T> Outcome<T> for std::result::Result<T, Failure> {
    fn for_flag(self, _: &str) -> Result<T> {
        self
    }
}

pub fn set<T: Clone, F: Field, R: Outcome<T>>(
    target: &mut T,
    field: &str,
    given: &F,
    setter: impl Fn(T, &F::Value) -> R,
) -> Result<()> {
    for value in given.values() {
        *target = setter(target.clone(), value).for_flag(&format!("--{}", key(field)))?;
    }
    Ok(())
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
            let row = T::ROWS.iter().find(|row| key(row.field) == name);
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
