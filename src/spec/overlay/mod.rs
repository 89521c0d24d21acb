//! OpenAPI Overlay 1.0 and 1.1: reading an overlay, and applying its actions in order.

mod edit;
mod path;

use std::{path::Path, sync::Arc};

use serde_json::{Map, Value, json};

use super::{
    document::Document,
    files,
    flaw::{Flaws, Unusable, printable},
    node::Node,
    outline::Level,
    pointer, text,
    tree::{Cursor, Tree},
    value::{self, Verbatim},
    yaml::AliasAllowance,
};
use crate::base::error::{OpenApiError, Result};
use edit::{Editor, OnClash};
use path::JsonPath;

/// An overlay whose actions have been checked.
#[derive(Clone, Debug)]
pub(crate) struct Overlay {
    /// How messages name it.
    name: String,
    on_clash: OnClash,
    actions: Arc<[Action]>,
}

#[derive(Debug)]
struct Action {
    written_target: String,
    target: JsonPath,
    change: Change,
}

#[derive(Debug)]
enum Change {
    Remove,
    Update(Value),
    Copy(JsonPath),
    Nothing,
}

impl Overlay {
    pub fn from_text(text: &str) -> Result<Self> {
        Self::named("overlay", Ok(text.into()))
    }

    pub fn from_file(path: &Path) -> Result<Self> {
        Self::named(&format!("overlay {}", path.display()), text::decode(files::read(path)?))
    }

    fn named(name: &str, text: Result<String, String>) -> Result<Self> {
        text.and_then(|text| {
            Self::read(name, text::parse(text, Level::Flat, &mut AliasAllowance::new())?.root())
        })
        .map_err(|reason| OpenApiError::ParseError(printable(&format!("{name}: {reason}"))))
    }

    fn read(name: &str, root: Cursor<'_>) -> Result<Self, String> {
        let version = root.get("overlay").and_then(Cursor::text);
        let version = version.ok_or("it is no OpenAPI Overlay: it has no `overlay` field")?;
        let on_clash = match version.split('.').take(2).collect::<Vec<_>>().as_slice() {
            ["1"] | ["1", "0"] => OnClash::Replace,
            ["1", _] => OnClash::Refuse,
            _ => return Err(format!("its version is `{version}`; 1.0 and 1.1 can be read")),
        };
        let actions = root.get("actions").filter(|actions| actions.is_array());
        let actions = actions.ok_or("it has no list of `actions`")?.items().zip(1..);
        let actions = actions.map(|(action, number)| {
            Action::read(action).map_err(|reason| format!("action {number}: {reason}"))
        });
        Ok(Self { name: name.into(), on_clash, actions: actions.collect::<Result<_, _>>()? })
    }

    fn apply(&self, document: &mut Value, flaws: &Flaws) -> Result<(), Unusable> {
        let mut editor = Editor::new(document, self.on_clash);
        for (action, number) in self.actions.iter().zip(1..) {
            let name = format!("{}: action {number}", self.name);
            let places =
                editor.select(&action.target).map_err(|reason| format!("{name}: {reason}"))?;
            if places.is_empty() {
                let target = &action.written_target;
                let flaw = format!("{name}: its target `{target}` matches nothing");
                if matches!(action.change, Change::Remove) {
                    return Err(Unusable::Removal(format!(
                        "{flaw}, so what it should remove may still be there; correct the target \
                         or delete the action"
                    )));
                }
                flaws.add("", &flaw, false);
                continue;
            }
            match &action.change {
                Change::Remove => editor.remove(&places),
                Change::Update(update) => editor.update(&places, update),
                Change::Copy(source) => editor.copy(&places, source),
                Change::Nothing => Ok(()),
            }
            .map_err(|reason| format!("{name}: {reason}"))?;
        }
        Ok(())
    }
}

impl Action {
    fn read(action: Cursor<'_>) -> Result<Self, String> {
        let target = action.get("target").and_then(Cursor::string).ok_or("it has no `target`")?;
        let remove = action.get("remove").map(|flag| flag.text().unwrap_or_default().parse());
        let remove = remove.transpose().map_err(|_| "`remove` must be true or false")?;
        let change = match (remove, action.get("update"), action.get("copy")) {
            (Some(true), ..) => Change::Remove,
            (_, Some(update), None) => Change::Update(value::build(update, &Verbatim)),
            (_, None, Some(copy)) => {
                Change::Copy(JsonPath::parse(&copy.text().unwrap_or_default())?)
            }
            (_, Some(_), Some(_)) => return Err("it has both `update` and `copy`; keep one".into()),
            (Some(false), None, None) => Change::Nothing,
            (None, None, None) => return Err("it has no `update`, `copy` or `remove`".into()),
        };
        Ok(Self { target: JsonPath::parse(&target)?, written_target: target.into(), change })
    }
}

/// The document after all the overlays. Only this builds a value of a whole document.
pub(super) fn apply_all(tree: Tree, overlays: &[Overlay], flaws: &Flaws) -> Result<Tree, Unusable> {
    if overlays.is_empty() {
        return Ok(tree);
    }
    let mut document = value::build(tree.root(), &Verbatim);
    // As a number, `version: 1.10` would come back as 1.1.
    let version = tree.root().at("/info/version").and_then(Cursor::text);
    if let Some((slot, written)) = document.pointer_mut("/info/version").zip(version) {
        *slot = written.into();
    }
    drop(tree);
    for overlay in overlays {
        overlay.apply(&mut document, flaws)?;
    }
    Ok(Tree::new(document.to_string(), Level::Root)?)
}

const OTHER_FIELDS: [&str; 3] = ["summary", "description", "servers"];

/// Fails if a removal selects an operation or a parameter once the path items are resolved.
///
/// An overlay sees references unresolved. So `$.paths.*.delete` removes the deletes that are
/// written in place, and leaves those of a path item that is a `$ref`.
pub(super) fn require_removed(document: &Document, overlays: &[Overlay]) -> Result<(), Unusable> {
    let (mut unseen, removes) = (None, |action: &Action| matches!(action.change, Change::Remove));
    for overlay in overlays.iter().filter(|overlay| overlay.actions.iter().any(removes)) {
        let unseen = unseen.get_or_insert_with(|| referenced_path_items(document));
        let mut editor = Editor::new(unseen, overlay.on_clash);
        for (action, number) in overlay.actions.iter().zip(1..).filter(|(it, _)| removes(it)) {
            let places = editor.select(&action.target)?;
            if let Some(place) = places.iter().find(|place| is_operation_or_parameter(place)) {
                return Err(Unusable::Removal(format!(
                    "{}: action {number}: it cannot remove `{place}`, which lies behind a `$ref`; \
                     remove the whole path by its name, or bundle the document into one file",
                    overlay.name
                )));
            }
        }
    }
    Ok(())
}

/// A document of only the path items that references lead to.
fn referenced_path_items(document: &Document) -> Value {
    let paths = document.root().get("paths").map(Node::members).unwrap_or_default();
    let resolved =
        paths.into_iter().filter_map(|(path, it)| Some((path.into(), it.target()?.to_value())));
    json!({"paths": resolved.collect::<Map<_, _>>()})
}

fn is_operation_or_parameter(place: &str) -> bool {
    let keys: Vec<_> = pointer::keys(place).into_iter().flatten().skip(2).collect();
    match keys.as_slice() {
        [] => true,
        [field] => !field.starts_with("x-") && !OTHER_FIELDS.contains(&field.as_ref()),
        [list, _] | [_, list, _] => list == "parameters" || list == "additionalOperations",
        _ => false,
    }
}
