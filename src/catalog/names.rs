//! Names of tools and arguments, in the characters and the length that every client accepts.

use std::{
    collections::{HashMap, HashSet},
    ops::{Range, RangeInclusive},
};

pub(super) const MAX_LENGTH: usize = 64;
/// From a hash and the start of a word, to the most that MCP allows.
pub(crate) const NAME_LENGTHS: RangeInclusive<usize> = 16..=128;
/// More than any document has names.
const MAX_DIGITS: u32 = 10;

pub(super) fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// The pieces of `text` between runs of other characters, joined by `_`.
fn joined(text: &str, keeps: impl Fn(char) -> bool) -> String {
    text.split(|c| !keeps(c)).filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("_")
}

/// The name that an operation wants.
pub(super) fn tool_name(prefix: &str, id: Option<&str>, method: &str, path: &str) -> String {
    shortened(full_name(prefix, id, method, path))
}

pub(super) fn full_name(prefix: &str, id: Option<&str>, method: &str, path: &str) -> String {
    // An id in another script would be cleaned down to a lone `_`.
    let name = match id.filter(|id| id.contains(|c: char| c.is_ascii_alphanumeric())) {
        Some(id) => {
            let edge = |end: Option<char>| if end.is_some_and(is_word) { "" } else { "_" };
            [edge(id.chars().next()), &joined(id, is_word), edge(id.chars().last())].concat()
        }
        None => joined(&format!("{}/{path}", method.to_ascii_lowercase()), is_word),
    };
    let needs_lead = name.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    if needs_lead || !prefix.is_empty() { format!("{prefix}_{name}") } else { name }
}

/// Whether the name made from this text lacks some of its letters or digits.
pub(super) fn loses_letters(original: &str) -> bool {
    original.len() > MAX_LENGTH || original.contains(|c: char| c.is_alphanumeric() && !c.is_ascii())
}

/// The name that a parameter wants: `page[size]` is `page_size`, `Time<` is `Time_lt`.
pub(crate) fn argument_name(wire: &str) -> String {
    const COMPARISONS: [(&str, &str); 5] =
        [("<=", " lte "), (">=", " gte "), ("!=", " ne "), ("<", " lt "), (">", " gt ")];
    let spelled =
        COMPARISONS.iter().fold(wire.to_owned(), |name, (sign, word)| name.replace(sign, word));
    let name = joined(&spelled, |c| is_word(c) || c == '.');
    shortened(if name.is_empty() { "parameter".to_owned() } else { name })
}

/// A long name cut, with a hash at its end that keeps it apart from others that start alike.
pub(super) fn shortened(name: String) -> String {
    cut(name, MAX_LENGTH)
}

pub(super) fn cut(mut name: String, limit: usize) -> String {
    if name.len() > limit {
        let hash = format!("_{:08x}", crc32fast::hash(name.as_bytes()));
        name.truncate(limit - hash.len());
        name += &hash;
    }
    name
}

/// Makes the names distinct. Of those that want one name the first keeps it, and the others get
/// `_2`, `_3`, skipping any name that another has already.
pub(super) fn deduplicate(names: Vec<&mut String>) {
    deduplicate_among(HashSet::new(), names, MAX_LENGTH);
}

pub(super) fn deduplicate_among(mut taken: HashSet<String>, names: Vec<&mut String>, limit: usize) {
    let repeats: Vec<_> = names.into_iter().filter(|name| !taken.insert((*name).clone())).collect();
    // By stem and not by name, since long names that differ only at their ends share a stem.
    let mut untried: HashMap<(String, u32), Range<usize>> = HashMap::new();
    for name in repeats {
        let numbered = (1..MAX_DIGITS).find_map(|digits| {
            let stem = name.get(..limit - 1 - digits as usize).unwrap_or(name);
            let all = 10_usize.pow(digits - 1).max(2)..10_usize.pow(digits);
            let numbers = untried.entry((stem.to_owned(), digits)).or_insert(all);
            numbers.map(|number| format!("{stem}_{number}")).find(|free| taken.insert(free.clone()))
        });
        *name = numbered.unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_passes_over_a_name_that_another_wants() {
        let mut names = ["a", "a", "a_2", "a"].map(String::from);
        deduplicate(names.iter_mut().collect());
        assert_eq!(names, ["a", "a_3", "a_2", "a_4"]);
    }

    #[test]
    fn a_numbered_name_stays_within_the_limit() {
        let mut names = [0, 1].map(|_| tool_name("", Some(&"x".repeat(80)), "GET", "/"));
        deduplicate(names.iter_mut().collect());
        assert!(names[0] != names[1] && names.iter().all(|name| name.len() == 64));
    }

    #[test]
    fn an_id_in_another_script_gives_way_to_the_path() {
        assert_eq!(tool_name("", Some("获取用户"), "GET", "/users/{id}"), "get_users_id");
    }
}
