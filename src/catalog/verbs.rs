//! Decides an operation's effect. The verb of its `operationId` may say more than its method.
//!
//! Names come as `deleteUser`, `userDeleteKey`, `users_delete`, `users.delete` or
//! `Users_DeleteKey`, often with the method added. Many verbs are nouns too, as in `stopPoints` and
//! `RestorePoints_List`, so each counts only where a noun is unlikely.

use http::Method;

use super::Effect;
use crate::{api::PathKey, base::text::words};

#[derive(Clone, Copy)]
struct Verb {
    effect: Effect,
    /// Whether it is often a noun, or a part of one.
    is_noun_too: bool,
}

/// More than a name has; the rest of a longer one is not looked at.
const MAX_WORDS: usize = 32;

/// What may stand before the verb.
const ADVERBS: [&str; 3] = ["batch", "bulk", "force"];

/// Writing verbs that are nouns so often that they count only at the start of a name.
const OPENING_VERBS: [&str; 16] = [
    "archive", "block", "change", "close", "follow", "grant", "invite", "join", "leave", "merge",
    "pay", "refund", "share", "sync", "transfer", "trash",
];

/// What makes a noun of such a verb, as in `changeLog`.
const RECORDS: [&str; 9] =
    ["detail", "details", "errors", "history", "info", "log", "logs", "report", "status"];

/// What may follow a path's last word. A placeholder is written `*`.
const EXTENSIONS: [&str; 6] = ["*", "aspx", "do", "json", "php", "xml"];

fn is_among(word: &str, all: &[&str]) -> bool {
    all.iter().any(|it| it.eq_ignore_ascii_case(word))
}

fn verb(word: &str) -> Option<Verb> {
    let mut buffer = [0; 12];
    let lower = buffer.get_mut(..word.len())?;
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    let (effect, is_noun_too) = match str::from_utf8(lower).ok()? {
        "get" | "gets" | "describe" | "fetch" | "find" | "retrieve" | "browse" | "enumerate"
        | "validate" => (Effect::Read, false),
        "list" | "read" | "show" | "search" | "query" | "lookup" | "filter" | "count" | "check"
        | "view" | "preview" | "download" | "estimate" | "simulate" | "select" | "decode" => {
            (Effect::Read, true)
        }

        "delete" | "remove" | "destroy" | "erase" | "expunge" | "terminate" | "truncate"
        | "prune" | "revoke" | "deregister" | "unregister" | "deprovision" | "uninstall" => {
            (Effect::Delete, false)
        }
        "reset" | "purge" | "wipe" | "clear" | "flush" | "drop" | "discard" | "kill" | "del" => {
            (Effect::Delete, true)
        }

        "create" | "modify" | "insert" | "upsert" | "append" | "rename" | "enable" | "disable"
        | "activate" | "deactivate" | "attach" | "detach" | "disassociate" | "unassign"
        | "subscribe" | "unsubscribe" | "unpublish" | "unlock" | "unlink" | "unblock" | "unset"
        | "untag" | "unfollow" | "unarchive" | "undelete" | "approve" | "suspend" | "abort"
        | "deauthorize" | "deallocate" | "reboot" | "restart" | "rebuild" | "reindex"
        | "resend" | "regenerate" | "logout" | "undo" | "resize" | "resync" | "reorder"
        | "unmute" | "unban" | "shutdown" | "disconnect" | "reopen" | "dismiss" | "deny"
        | "unpin" | "unstar" | "unshare" | "recreate" | "redeploy" | "reassign" | "reactivate"
        | "renew" | "revert" | "migrate" | "rerun" => (Effect::Write, false),
        "add" | "update" | "set" | "put" | "edit" | "save" | "send" | "submit" | "start"
        | "stop" | "cancel" | "restore" | "replace" | "assign" | "associate" | "register"
        | "accept" | "reject" | "confirm" | "publish" | "upload" | "move" | "copy" | "clone"
        | "pause" | "resume" | "reload" | "rotate" | "execute" | "trigger" | "toggle"
        | "install" | "deploy" | "promote" | "rollback" | "failover" | "configure" | "apply"
        | "write" | "allocate" | "run" | "invoke" | "launch" | "import" | "increase"
        | "decrease" | "provision" | "refresh" | "mute" | "ban" | "mark" | "withdraw" | "lock" => {
            (Effect::Write, true)
        }
        _ => return None,
    };
    Some(Verb { effect, is_noun_too })
}

/// The effect that an operation's name stands for, if it is clear.
fn effect_in_name(id: &str, method: &str, path: &str) -> Option<Effect> {
    let name = without_method(id, method);
    let known = effect_of_verb(name, method);
    // In `GET_BundleInstance` at `/#Action=BundleInstance` the method only carries a procedure
    // call, whose first word is its verb, though it may be an unknown one.
    let is_procedure = name.len() < id.len()
        && path
            .split(['?', '#', '&'])
            .any(|pair| pair.split_once('=').is_some_and(|it| it.1 == name));
    let first = words(name).find(|word| !is_among(word, &ADVERBS));
    if !is_procedure {
        // In `GET_Refund` the method is the verb.
        let is_object =
            !id.starts_with(name) && first.is_some_and(|it| is_among(it, &OPENING_VERBS));
        return known.filter(|effect| !is_object || *effect == Effect::Delete);
    }
    first.and_then(verb).and(known).or(Some(Effect::Write))
}

/// The effect that the last segment of a path stands for, as in `/users/{id}/delete`.
fn effect_in_path(path: &str, method: &str) -> Option<Effect> {
    let path = PathKey::parse_alone(path).path.write(str::to_owned, |_| "*".to_owned());
    let path = match path.rsplit_once('.') {
        Some((stem, extension)) if is_among(extension, &EXTENSIONS) => stem,
        _ => &path,
    };
    let mut segments = path.trim_end_matches('/').rsplit(['/', ':']);
    match segments.next()? {
        // `/users/delete/{id}` deletes, but `/run/{id}` and `/upload/{id}` name what is read.
        "*" => effect_of_verb(segments.find(|it| *it != "*")?, method)
            .filter(|effect| *effect == Effect::Delete),
        last => effect_of_verb(last, method),
    }
}

/// Whether a name or a segment of a path plainly suggests a read.
fn suggests_reading(name: &str, method: &str) -> bool {
    const PLAIN: [&str; 12] = [
        "count", "describe", "fetch", "filter", "find", "get", "list", "lookup", "query", "read",
        "retrieve", "search",
    ];
    let name = without_method(name, method);
    effect_of_verb(name, method) == Some(Effect::Read)
        && words(name).any(|word| is_among(word, &PLAIN))
}

fn effect_of_verb(id: &str, method: &str) -> Option<Effect> {
    // Beside capitals, an underscore separates the resource from the action, as a dot does.
    let is_mixed = id.contains(char::is_uppercase) && id.contains(char::is_lowercase);
    let parts = id.rsplit(|c| matches!(c, '.' | '/' | ':' | '#') || (c == '_' && is_mixed));
    let mut parts = parts.filter(|part| part.contains(char::is_alphabetic)).take(MAX_WORDS);
    let last: Vec<_> = words(parts.next()?).take(MAX_WORDS).collect();
    let leading = |part| verb(words(part).next()?).filter(|verb| !verb.is_noun_too);
    match parts.find_map(leading).map(|verb| verb.effect) {
        // As in `users_get_DeleteStatus`.
        Some(Effect::Read) if last.len() > 1 && method == "GET" => Some(Effect::Read),
        earlier => effect_in_phrase(&last, method).or(earlier),
    }
}

fn effect_in_phrase(words: &[&str], method: &str) -> Option<Effect> {
    let start = words.iter().position(|word| !is_among(word, &ADVERBS))?;
    let words = words.get(start..)?;
    let (&first, rest) = words.split_first()?;
    // As in `canDelete` and `isResetAllowed`.
    if is_among(first, &["can", "has", "is"]) {
        return None;
    }
    let is_mostly_noun = |word: &&str| is_among(word, &["run", "set", "trigger"]);
    let later = || rest.iter().filter(|word| !is_mostly_noun(word)).filter_map(|word| verb(word));
    // Where the method writes anyway, a noun that is taken for a verb does little harm.
    let is_cautious = method != "GET";
    let writes = |verb: &Verb| verb.effect != Effect::Read && (is_cautious || !verb.is_noun_too);
    let last = rest.last().filter(|word| !is_mostly_noun(word)).and_then(|word| verb(word));
    let last = last.filter(writes);
    let own = match verb(first) {
        // As in `importErrors`, and unlike `importUsers`.
        _ if is_among(first, &["import"]) && matches!(rest, [it] if is_among(it, &RECORDS)) => {
            return None;
        }
        Some(own) if !own.is_noun_too => own,
        // As in `listPendingDelete`, and unlike `listDelete` or `searchHistoryDelete`.
        Some(own) if is_among(first, &["list"]) && rest.len() > 1 => own,
        Some(own) => last.filter(|last| last.effect > own.effect).unwrap_or(own),
        None => {
            let certain = later().find(|verb| !verb.is_noun_too || verb.effect == Effect::Read);
            // As in `savedSearchDelete`.
            let certain = certain.map(|it| last.filter(|_| it.is_noun_too).unwrap_or(it));
            // As in `viewsUpdate` and `userResetPassword`.
            let counts = |verb: &Verb| {
                is_cautious || rest.len() == 1 || (verb.effect == Effect::Delete && rest.len() == 2)
            };
            let opens = is_among(first, &OPENING_VERBS)
                && !rest.last().is_some_and(|word| is_among(word, &RECORDS));
            certain
                .or_else(|| later().max_by_key(|verb| verb.effect).filter(counts))
                .or(opens.then_some(Verb { effect: Effect::Write, is_noun_too: true }))?
        }
    };
    // As in `getOrCreate` and `findAndRemove`.
    let second = match words {
        [_, joint, word, ..] if is_among(joint, &["and", "or"]) => verb(word),
        _ => None,
    };
    Some(second.map_or(own.effect, |second| second.effect.max(own.effect)))
}

/// Generators add the method to a name: `GET_DeleteUser`, `deleteUserUsingGET_1`. In `GET_users`
/// it is the name's verb.
fn without_method<'a>(id: &'a str, method: &str) -> &'a str {
    let start = id.split_once('_').filter(|(start, _)| start.eq_ignore_ascii_case(method));
    let rest = start.map(|(_, rest)| rest).filter(|rest| rest.starts_with(char::is_uppercase));
    let rest = rest.unwrap_or(id);
    let numberless = rest.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    numberless.strip_suffix(method).and_then(|it| it.strip_suffix("Using")).unwrap_or(rest)
}

/// The effect of an operation that no setting gives one.
pub(super) fn effect(method: &Method, path: &str, id: Option<&str>) -> Effect {
    let named = match id.filter(|id| !id.trim().is_empty()) {
        Some(id) => effect_in_name(id, method.as_str(), path),
        None => effect_in_path(path, method.as_str()),
    };
    Effect::of_method(method).max(named.unwrap_or(Effect::Read))
}

/// Whether the name of a POST, or else the last segment of its path, suggests a read.
pub(super) fn post_suggests_reading(path: &str, id: &str) -> bool {
    if effect_in_name(id, "POST", path).is_some() {
        return suggests_reading(id, "POST");
    }
    let path = path.split(['?', '#']).next().unwrap_or_default();
    let last = path.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
    !last.contains('{') && suggests_reading(last, "POST")
}
