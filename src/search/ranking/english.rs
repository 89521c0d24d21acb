//! The English that search knows: what a word does in a sentence, what a verb does to a thing, and
//! plurals.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

/// What an operation does, or a query asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Read,
    Create,
    Update,
    Delete,
    /// A change that is none of the above, or may be any: merge, cancel, approve.
    Other,
}

/// What a word does in a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Says nothing about the operation.
    Filler,
    /// Opens a question, which asks for a read.
    Question,
    /// Any other word.
    Content,
}

const ROLES: [(Role, &str); 2] = [
    (
        Role::Filler,
        "a an the this these those some any every each all please kindly just also i we you he \
         she me our mine it they him her them us his its their your s t d ll m re ve be been \
         being am was were has have had can could would should will shall may might must want \
         wants need needs let lets try trying hi hello hey thanks ok there here now then not very \
         really specific specified given existing single particular certain one ones or etc don \
         isn aren doesn didn won wasn hasn haven cannot able possible currently no only still \
         already again instead rather actually ever yet anymore somehow maybe something anything \
         everything nothing own other another much too more got go going goes went keep keeps \
         kept seems think sure today yesterday tomorrow tonight ago of in on at to for from into \
         onto inside within under across between through via per with without that so and but as \
         by using since until before after because if than whether while named called titled",
    ),
    (Role::Question, "what which who whom whose when where why how is are do does did"),
];

/// Verbs that only name an action. Any verb of a row stands for any other.
const PLAIN_VERBS: [(Action, &str); 4] = [
    (
        Action::Read,
        "get list show fetch retrieve read view display see return describe inspect give tell \
         obtain know provide enumerate grab gather examine determine identify summarize",
    ),
    (Action::Create, "create add make new post insert"),
    (Action::Update, "update edit change modify set patch put replace alter adjust"),
    (Action::Delete, "delete remove destroy erase drop"),
];

/// Verbs that say more than their action, so that the word itself has to be matched.
const SPECIFIC_VERBS: [(Action, &str); 5] = [
    (
        Action::Read,
        "search find look lookup query browse check download count compare preview export",
    ),
    (
        Action::Create,
        "send upload open register submit write compose generate schedule invite provision launch \
         place save attach publish import comment reply record define build",
    ),
    (
        Action::Update,
        "rename configure correct fix increase decrease raise lower extend switch toggle mark \
         move bump reduce swap overwrite amend tweak",
    ),
    (Action::Delete, "discard purge wipe clear revoke deregister forget trash expire"),
    (
        Action::Other,
        "cancel close reopen merge approve reject accept decline start stop restart pause resume \
         run execute trigger enable disable activate deactivate archive restore lock block assign \
         copy clone duplicate transfer reset refresh verify confirm complete finish share follow \
         subscribe join leave connect disconnect detach link apply resize upgrade install deploy \
         pay refund suspend retry resend sync turn grant pin star mute hide ban watch deny \
         dismiss terminate reboot rotate renew migrate convert kill abort shut bounce promote \
         revert roll undo redeploy allow reassign forward acknowledge resolve escalate flag tag \
         label associate bind authorize validate test void",
    ),
];

/// Verbs whose action changes with a later word of the clause: "*take* the label *off*".
const PHRASAL_VERBS: [(Action, &str); 5] = [
    (Action::Read, "look_up pull_up bring_up find_out figure_out check_out"),
    (Action::Create, "set_up spin_up put_together draw_up"),
    (Action::Update, "fill_in"),
    (Action::Delete, "get_rid take_off take_out take_down take_away tear_down throw_away"),
    (Action::Other, "give_back get_out"),
];

/// Verbs that create when an article follows: "*take a* snapshot", "*leave a* comment".
const LIGHT_VERBS: [&str; 10] =
    ["take", "leave", "start", "put", "drop", "issue", "file", "log", "report", "book"];

static PHRASAL_ACTIONS: LazyLock<HashMap<&str, Action>> = LazyLock::new(|| table(&PHRASAL_VERBS));
static ROLE_OF: LazyLock<HashMap<&str, Role>> = LazyLock::new(|| table(&ROLES));
static PLAIN_ACTIONS: LazyLock<HashMap<&str, Action>> = LazyLock::new(|| table(&PLAIN_VERBS));
static SPECIFIC_ACTIONS: LazyLock<HashMap<&str, Action>> = LazyLock::new(|| table(&SPECIFIC_VERBS));

fn table<T: Copy>(rows: &[(T, &'static str)]) -> HashMap<&'static str, T> {
    rows.iter()
        .flat_map(|&(value, words)| words.split_whitespace().map(move |word| (word, value)))
        .collect()
}

/// A word that names an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Verb {
    pub action: Action,
    /// Whether the action is all that it says.
    pub plain: bool,
}

/// The role of a lower-case word.
pub(super) fn role(word: &str) -> Role {
    ROLE_OF.get(word).copied().unwrap_or(Role::Content)
}

/// What a lower-case word means if it is used as a verb.
pub(super) fn verb(word: &str) -> Option<Verb> {
    let plain = PLAIN_ACTIONS.get(word).map(|&action| Verb { action, plain: true });
    // To unpin is to delete a pin.
    let undoes = || word.strip_prefix("un").is_some_and(|done| SPECIFIC_ACTIONS.contains_key(done));
    let specific =
        || SPECIFIC_ACTIONS.get(word).copied().or_else(|| undoes().then_some(Action::Delete));
    plain.or_else(|| specific().map(|action| Verb { action, plain: false }))
}

/// What `word` asks for as the verb of a clause that goes on with `rest`.
pub(super) fn action_before<'a>(word: &str, rest: impl Iterator<Item = &'a str>) -> Option<Action> {
    let mut rest = rest.peekable();
    let action = match (word, rest.peek().copied()) {
        (_, Some("a" | "an")) if LIGHT_VERBS.contains(&word) => Some(Action::Create),
        ("pull" | "access" | "load", Some("the" | "all" | "my")) => Some(Action::Read),
        ("make", Some("the" | "this" | "it" | "my")) => Some(Action::Update),
        _ => rest.find_map(|later| PHRASAL_ACTIONS.get(&*format!("{word}_{later}")).copied()),
    };
    action.or_else(|| Some(verb(word)?.action))
}

/// Whether a singular noun only stands in front of the real one, as in "the details of an order".
pub(super) fn is_generic(noun: &str) -> bool {
    matches!(
        noun,
        "detail" | "info" | "information" | "new" | "overview" | "id" | "api" | "json" | "xml"
    )
}

/// A lower-case word without the `s` of a plural or a third person.
///
/// A stemmer cuts more: it makes one word of `settings` and `set`, or of `recording` and `record`,
/// which name different things in an API. So words are indexed in this form, and the stem only
/// finds their relatives.
pub(super) fn singular(word: &str) -> Cow<'_, str> {
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    let cut = |ending| word.strip_suffix(ending).unwrap_or(word);
    match word {
        "people" => "person".into(),
        "children" => "child".into(),
        _ if word.len() < 3 || !word.ends_with('s') || ends(&["ss", "us", "sis", "ias"]) => {
            word.into()
        }
        _ if word.len() > 4 && ends(&["ies"]) && !ends(&["ovies", "okies"]) => {
            format!("{}y", cut("ies")).into()
        }
        _ if ends(&["sses", "xes", "shes", "ches", "tuses", "iases"]) && !ends(&["caches"]) => {
            cut("es").into()
        }
        _ => cut("s").into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plural_meets_its_singular() {
        for pair in [
            "pets pet",
            "policies policy",
            "branches branch",
            "caches cache",
            "statuses status",
            "addresses address",
            "aliases alias",
            "releases release",
            "movies movie",
            "ids id",
        ] {
            let (many, one) = pair.split_once(' ').unwrap();
            assert_eq!((singular(many), singular(one)), (one.into(), one.into()));
        }
    }

    #[test]
    fn no_word_has_two_meanings() {
        let verbs = PLAIN_VERBS.iter().chain(&SPECIFIC_VERBS).map(|row| row.1);
        let mut words: Vec<_> =
            verbs.chain(ROLES.map(|row| row.1)).flat_map(str::split_whitespace).collect();
        words.sort_unstable();
        assert_eq!(words.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}
