//! Reads environment variables, and expands `${VAR}` in the values of a config file.

use std::{collections::BTreeSet, env};

use regex::Regex;

use super::Settings;
use crate::cli::failure::{Failure, Result};

/// The names of the variables that a file has read.
pub type Variables = BTreeSet<String>;

/// Whether this is surely a variable's name, and not a secret given by mistake: the variable is
/// set, or it is short upper-case words, as in `GITHUB_TOKEN` or `S3_KEY`.
pub(super) fn is_safe_to_show(name: &str) -> bool {
    let is_word = |word: &str| {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        let letters = word.bytes().filter(u8::is_ascii_uppercase).count();
        digits + letters == word.len() && digits <= 2 && word.len() <= 15
    };
    !name.is_empty() && name.split('_').all(is_word) || env::var_os(name).is_some()
}

/// Claude Code and Gemini CLI pass an unset variable on as the text `${VAR}`.
pub(super) fn is_unexpanded(variable: &str, value: &str) -> bool {
    value == format!("${{{variable}}}")
}

/// The value of a variable that is set and not blank.
pub(super) fn value_of(variable: &str) -> Option<String> {
    let is_given = |it: &String| !it.trim().is_empty() && !is_unexpanded(variable, it);
    env::var(variable).ok().filter(is_given)
}

/// Matches `${VAR}`, and its escaped form `$${VAR}`.
fn reference() -> Regex {
    Regex::new(r"(\$?)\$\{([A-Za-z_][A-Za-z0-9_]*)\}").expect("the pattern is valid")
}

/// Gives the text with its variables' values, or the name of one that is not set.
pub(super) fn expand(text: &str, read: &mut Variables) -> std::result::Result<String, String> {
    let mut unset = None;
    let text = reference().replace_all(text, |found: &regex::Captures| {
        let (_, [escape, name]) = found.extract();
        if !escape.is_empty() {
            return format!("${{{name}}}");
        }
        read.insert(name.to_owned());
        value_of(name).unwrap_or_else(|| {
            unset.get_or_insert(name.to_owned());
            String::new()
        })
    });
    unset.map_or(Ok(text.into_owned()), Err)
}

impl Settings {
    /// Refuses a variable that the shell or the client has left in a flag whose value is sent.
    pub(super) fn refuse_unexpanded_flags(&self) -> Result<()> {
        let pins = self.pin.iter().map(|pin| ("--pin", pin));
        let sent = pins.chain(self.base_url.iter().map(|url| ("--base-url", url)));
        for (flag, value) in sent.filter(|(_, value)| value.contains("${")) {
            if let Some(found) = reference().find(value) {
                return Err(Failure::usage(format!(
                    "{flag}: `{}` would be sent as it is; set that variable and let the shell \
                     expand it, or move the setting to a config file",
                    found.as_str()
                )));
            }
        }
        Ok(())
    }
}
