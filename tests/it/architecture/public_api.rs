//! The public API against its committed snapshot.

use std::{collections::BTreeSet, env, fs, path::Path};

use syn::{Attribute, Fields, ImplItem, Item, TraitItem, Type, UseTree, Visibility};

use super::{root, sources};

const SNAPSHOT: &str = "tests/public-api.txt";

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn names(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(path) => names(&path.tree),
        UseTree::Group(group) => group.items.iter().flat_map(names).collect(),
        UseTree::Name(name) => vec![name.ident.to_string()],
        UseTree::Rename(_) | UseTree::Glob(_) => panic!("a public module names each export"),
    }
}

/// Keeps the attributes that a user's program can depend on.
fn tidy(attributes: &mut Vec<Attribute>) {
    attributes.retain(|a| {
        ["derive", "non_exhaustive", "serde"].iter().any(|kept| a.path().is_ident(kept))
    });
}

fn tidy_fields(fields: &mut Fields) {
    fields.iter_mut().for_each(|field| tidy(&mut field.attrs));
}

/// What users see of an item: no bodies, no docs, no private parts.
fn outside(mut item: Item, exported: &[String]) -> Vec<Item> {
    let is_exported = |name: &syn::Ident| exported.iter().any(|exported| name == exported);
    match &mut item {
        Item::Struct(item) if is_public(&item.vis) && is_exported(&item.ident) => {
            tidy(&mut item.attrs);
            tidy_fields(&mut item.fields);
            let shown = item.fields.iter().filter(|field| is_public(&field.vis)).cloned();
            let named = shown.collect();
            item.fields =
                Fields::Named(syn::FieldsNamed { brace_token: Default::default(), named });
        }
        Item::Enum(item) if is_public(&item.vis) && is_exported(&item.ident) => {
            tidy(&mut item.attrs);
            for variant in &mut item.variants {
                tidy(&mut variant.attrs);
                tidy_fields(&mut variant.fields);
            }
        }
        Item::Trait(item) if is_public(&item.vis) && is_exported(&item.ident) => {
            tidy(&mut item.attrs);
            for member in &mut item.items {
                if let TraitItem::Fn(function) = member {
                    tidy(&mut function.attrs);
                    function.default.iter_mut().for_each(|body| body.stmts.clear());
                }
            }
        }
        Item::Type(item) if is_public(&item.vis) && is_exported(&item.ident) => {
            tidy(&mut item.attrs)
        }
        Item::Fn(item) if is_public(&item.vis) && is_exported(&item.sig.ident) => {
            item.attrs.clear();
            item.block.stmts.clear();
        }
        Item::Macro(item) if item.mac.path.is_ident("words") => {}
        Item::Impl(block) if matches!(&*block.self_ty, Type::Path(t) if t.path.get_ident().is_some_and(is_exported)) =>
        {
            return members(block.clone());
        }
        _ => return Vec::new(),
    }
    vec![item]
}

/// A trait's `impl` alone, or one `impl` for each public member.
fn members(mut block: syn::ItemImpl) -> Vec<Item> {
    block.attrs.clear();
    let members = std::mem::take(&mut block.items);
    if block.trait_.is_some() {
        return vec![Item::Impl(block)];
    }
    let alone = |mut member| {
        match &mut member {
            ImplItem::Fn(function) if is_public(&function.vis) => {
                function.attrs.clear();
                function.block.stmts.clear();
            }
            ImplItem::Const(constant) if is_public(&constant.vis) => constant.attrs.clear(),
            _ => return None,
        }
        let mut block = block.clone();
        block.items = vec![member];
        Some(Item::Impl(block))
    };
    members.into_iter().filter_map(alone).collect()
}

fn one_line(item: Item) -> String {
    let mut file = syn::parse_file("").unwrap();
    file.items.push(item);
    let words = prettyplease::unparse(&file).split_whitespace().collect::<Vec<_>>().join(" ");
    let line =
        words.replace("( ", "(").replace(", )", ")").replace(", }", " }").replace(" {} }", " }");
    line.replace("(mut ", "(").replace(", mut ", ", ") + "\n"
}

/// A private type may share its name with an exported one.
fn is_private_type(item: &Item, name: &str) -> bool {
    match item {
        Item::Struct(item) => item.ident == name && !is_public(&item.vis),
        Item::Enum(item) => item.ident == name && !is_public(&item.vis),
        _ => false,
    }
}

fn parse(path: &Path) -> Vec<Item> {
    syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap().items
}

/// The lines of the public module in `file`, and of the public modules in it. `prefix` is its path.
/// It may add to the `outer` names, which the modules around it export.
fn module_lines(file: &Path, prefix: &str, outer: &[String]) -> Vec<String> {
    let (folder, items) = (file.parent().unwrap(), parse(file));
    let (mut exported, mut lines, mut modules) = (Vec::new(), Vec::new(), Vec::new());
    for item in &items {
        match item {
            Item::Use(export) if is_public(&export.vis) => exported.extend(names(&export.tree)),
            Item::Struct(item) if is_public(&item.vis) => exported.push(item.ident.to_string()),
            Item::Enum(item) if is_public(&item.vis) => exported.push(item.ident.to_string()),
            Item::Trait(item) if is_public(&item.vis) => exported.push(item.ident.to_string()),
            Item::Fn(item) if is_public(&item.vis) => {
                let own = outside(Item::Fn(item.clone()), &[item.sig.ident.to_string()]);
                lines.extend(own.into_iter().map(one_line));
            }
            Item::Mod(module) if is_public(&module.vis) => {
                modules.push(module.ident.to_string());
            }
            _ => {}
        }
    }
    let known = [outer, &exported].concat();
    for name in &modules {
        let inner = folder.join(name).join("mod.rs");
        lines.extend(module_lines(&inner, &format!("{prefix}{name}::"), &known));
    }
    modules.push("cli".to_owned());
    let mut files = sources(folder);
    files.retain(|path| !modules.iter().any(|name| path.starts_with(folder.join(name))));
    for items in files.iter().map(|path| parse(path)) {
        let mut meant = known.clone();
        meant.retain(|name| !items.iter().any(|item| is_private_type(item, name)));
        lines.extend(items.into_iter().flat_map(|item| outside(item, &meant)).map(one_line));
    }
    lines.extend(exported.iter().map(|name| format!("pub use {prefix}{name};\n")));
    lines
}

#[test]
fn the_public_api_matches_its_snapshot() {
    let lines = BTreeSet::from_iter(module_lines(&root().join("src/lib.rs"), "", &[]));
    let current: String = lines.into_iter().collect();
    let promised = fs::read_to_string(root().join(SNAPSHOT)).unwrap();
    let lacking = |a: &str, b: &str| -> Vec<String> {
        a.lines().filter(|l| !b.lines().any(|other| other == *l)).map(String::from).collect()
    };
    let (gone, new) = (lacking(&promised, &current), lacking(&current, &promised));
    assert!(gone.is_empty(), "released API has changed or gone: {gone:#?}");
    if env::var_os("UPDATE_SNAPSHOTS").is_some() {
        return fs::write(root().join(SNAPSHOT), &current).unwrap();
    }
    assert!(new.is_empty(), "new API; if it is meant, run with UPDATE_SNAPSHOTS=1: {new:#?}");
}
