//! Tells whether two operations differ only in their method.

use super::{english, words};
use crate::{base::text::leading, catalog::ExtractedOperation};

/// Equal words are not enough: some documents give all methods of a path one summary.
pub(in crate::search) fn are_equivalent(a: &ExtractedOperation, b: &ExtractedOperation) -> bool {
    let is_alike = a.path == b.path
        && a.api_prefix() == b.api_prefix()
        && (&a.summary, &a.description) == (&b.summary, &b.description)
        && a.is_deprecated() == b.is_deprecated();
    let Some(text) = a.summary.as_deref().or(a.description.as_deref()).filter(|_| is_alike) else {
        return false;
    };
    match (&*a.method, &*b.method) {
        ("PUT", "PATCH") | ("PATCH", "PUT") => true,
        ("POST", "GET" | "PUT" | "PATCH") | ("GET" | "PUT" | "PATCH", "POST") => {
            own_words(a) == own_words(b) && says_what_it_does(a, text)
        }
        _ => false,
    }
}

/// The words of the name, but for the method.
fn own_words(operation: &ExtractedOperation) -> Vec<String> {
    let words = words::split(operation.name()).map(str::to_lowercase);
    let is_method = |word: &String| word.eq_ignore_ascii_case(&operation.method);
    words.filter(|word| !is_method(word) && !word.chars().all(char::is_numeric)).collect()
}

/// By a path such as `/#Action=Reboot`, or by one verb that opens its text.
fn says_what_it_does(operation: &ExtractedOperation, text: &str) -> bool {
    let opening = words::prose(leading(text, 200)).flat_map(words::split);
    let opening: Vec<_> = opening.map(str::to_lowercase).collect();
    let is_verb = |word: &String| english::verb(&english::singular(word)).is_some();
    let has_another = opening.windows(2).any(
        |pair| matches!(pair, [joint, word] if matches!(&**joint, "or" | "and") && is_verb(word)),
    );
    operation.path.contains('=') || opening.first().is_some_and(is_verb) && !has_another
}
