//! The files of one folder import each other in no circle.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    path::{Path, PathBuf},
};

use syn::Item;

use super::{parse, paths, root, sources};

/// For each module of a folder, the siblings that it imports.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// The paths that a file's `use` items name.
fn imports(file: &Path) -> Vec<Vec<String>> {
    let of_item = |item| if let Item::Use(item) = item { paths(&item.tree) } else { Vec::new() };
    parse(file).into_iter().flat_map(of_item).collect()
}

/// The path of a file's or a folder's module, without `crate`.
fn module_of(path: &Path) -> Vec<String> {
    let path = path.strip_prefix(root().join("src")).unwrap().with_extension("");
    path.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod").collect()
}

/// An import of `module`, written from the crate's root.
fn absolute(module: &[String], import: &[String]) -> Vec<String> {
    match import.iter().take_while(|name| *name == "super").count() {
        0 if import[0] == "crate" => import[1..].to_vec(),
        ups => [&module[..module.len() - ups], &import[ups..]].concat(),
    }
}

/// A subfolder counts as one sibling. A name that `mod.rs` imports counts as its own file's.
fn graph(folder: &Path) -> Graph {
    let (parent, reexports) = (module_of(folder), imports(&folder.join("mod.rs")));
    let owner = |name: &String| {
        let path = reexports.iter().find(|path| path.last() == Some(name));
        path.map_or(name, |path| &path[0]).clone()
    };
    let mut graph = Graph::new();
    for file in sources(folder) {
        let module = module_of(&file);
        let Some(name) = module.get(parent.len()).filter(|name| *name != "tests") else { continue };
        let siblings = imports(&file).into_iter().filter_map(|import| {
            absolute(&module, &import).strip_prefix(parent.as_slice())?.first().map(owner)
        });
        graph.entry(name.clone()).or_default().extend(siblings.filter(|other| other != name));
    }
    graph
}

/// A shortest circle through `start`.
fn circle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for next in graph.get(*route.last()?).into_iter().flatten() {
            if next == start {
                return Some(route);
            }
            if seen.insert(next) {
                routes.push_back([route.as_slice(), &[next.as_str()]].concat());
            }
        }
    }
    None
}

#[test]
fn sibling_files_import_each_other_in_no_circle() {
    let files = sources(&root().join("src"));
    let roots = files.iter().filter(|file| file.ends_with("mod.rs"));
    let folders: Vec<PathBuf> = roots.map(|file| file.parent().unwrap().to_owned()).collect();
    let (mut circles, mut edges) = (BTreeMap::new(), 0);
    for folder in folders {
        let graph = graph(&folder);
        edges += graph.values().map(BTreeSet::len).sum::<usize>();
        for names in graph.keys().filter_map(|start| circle(&graph, start)) {
            let module = format!("{}/{}", module_of(&folder).join("/"), names[0]);
            circles.insert(module, format!("{} -> {}", names.join(" -> "), names[0]));
        }
    }
    assert!(edges > 100, "only {edges} imports were recognised");
    assert!(circles.is_empty(), "{circles:#?}");
}
