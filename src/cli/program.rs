//! Finds a stable command line that starts this program from any folder.
//!
//! `npx`, `uvx` and `pipx run` unpack it into a cache that may be cleaned at any time, so there the
//! command is the runner's. It names the very packages that the runner recorded: a bare name could
//! fetch somebody else's.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{
    NAME,
    failure::{Failure, Result},
    terminal,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The command, and the arguments that come before the subcommand.
pub fn this_program() -> Result<Vec<String>> {
    let file = env::current_exe().map_err(Failure::work)?;
    let (cache, runner) = match (npm_cache(&file), python_cache(&file)) {
        (Some(folder), _) => (folder, npx(folder)),
        (_, Some((folder, runner))) => (folder, python_runner(folder, runner)),
        _ => return Ok(vec![utf8(&invoked_symlink(&file).unwrap_or(file))?]),
    };
    Ok(runner.unwrap_or_else(|| {
        let cache = cache.display();
        terminal::warning(&format!("{cache} is a cache, so install {NAME} on the PATH"));
        vec![NAME.to_owned()]
    }))
}

/// The link that led to `file`, which outlasts an upgrade where the file's own folder may not.
fn invoked_symlink(file: &Path) -> Option<PathBuf> {
    let typed = PathBuf::from(env::args_os().next()?);
    let (name, real) = (typed.file_name()?, file.canonicalize().ok()?);
    let folders = match typed.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        Some(folder) => vec![folder.to_owned()],
        None => env::split_paths(&env::var_os("PATH")?).collect(),
    };
    let mut places = folders.iter().filter_map(|it| Some(it.canonicalize().ok()?.join(name)));
    let place = places.find(|place| place.canonicalize().is_ok_and(|it| it == real))?;
    place.is_symlink().then_some(place)
}

/// The names of `path` and of the folders above it.
fn names(path: &Path) -> impl Iterator<Item = &str> {
    path.iter().rev().filter_map(|name| name.to_str())
}

/// The temporary project of `npx`, `pnpm dlx`, `yarn dlx` or `bunx` that holds `file`.
fn npm_cache(file: &Path) -> Option<&Path> {
    let is_cache = |name: &str| {
        ["_npx", "dlx"].contains(&name) || ["xfs-", "bunx-"].iter().any(|it| name.starts_with(it))
    };
    let is_project =
        |it: &&Path| names(it).take(3).any(is_cache) && it.join("package.json").is_file();
    names(file).find(|name| *name == "node_modules")?;
    file.ancestors().filter(is_project).last()
}

fn npx(project: &Path) -> Option<Vec<String>> {
    let manifest = read_json(&project.join("package.json"))?;
    let wanted = manifest.get("dependencies")?.as_object()?;
    let mut is_local = true;
    let mut packages = Vec::new();
    for (name, source) in wanted {
        let source = source.as_str()?;
        is_local &= source.starts_with("file:");
        let package = match source.strip_prefix("file:") {
            Some(path) => utf8(&normalize(&project.join(path))).ok()?,
            None if name == NAME && !source.contains([':', '/']) => format!("{NAME}@{VERSION}"),
            None => format!("{name}@{source}"),
        };
        packages.push(format!("--package={package}"));
    }
    // On Windows `npx` is a batch file, which only a shell starts.
    let shell: &[&str] = if cfg!(windows) { &["cmd", "/c"] } else { &[] };
    let start =
        shell.iter().copied().chain(["npx", "--yes"]).chain(is_local.then_some("--offline"));
    Some(start.map(str::to_owned).chain(packages).chain([NAME.to_owned()]).collect())
}

/// Removes `..` lexically, as npm does. Resolving it on disk needs the cache, which may be gone.
fn normalize(path: &Path) -> PathBuf {
    path.iter().fold(PathBuf::new(), |mut plain, name| {
        if name == ".." {
            plain.pop();
        } else {
            plain.push(name);
        }
        plain
    })
}

/// The temporary environment of `uvx` or `pipx run` that holds `file`, and that runner's words.
fn python_cache(file: &Path) -> Option<(&Path, &'static [&'static str])> {
    let environment = file.parent()?.parent().filter(|it| it.join("pyvenv.cfg").is_file())?;
    let above = environment.parent()?;
    let is_of_uv = |name: &str| {
        ["archive-v", "builds-v", "environments-v"].iter().any(|it| name.starts_with(it))
    };
    if names(above).take(2).any(is_of_uv) {
        return Some((environment, &["uvx", "--from"]));
    }
    // Only this tag file tells pipx's cache from its permanent installs.
    let is_of_pipx =
        names(above).take(2).any(|name| name == "pipx") && above.join("CACHEDIR.TAG").is_file();
    is_of_pipx.then_some((environment, &["pipx", "run", "--spec"]))
}

fn python_runner(environment: &Path, runner: &[&str]) -> Option<Vec<String>> {
    let record = format!("site-packages/{}-{VERSION}.dist-info", NAME.replace('-', "_"));
    let versions = fs::read_dir(environment.join("lib")).into_iter().flatten().flatten();
    let libraries = versions.map(|entry| entry.path()).chain([environment.join("Lib")]);
    let record = libraries.map(|library| library.join(&record)).find(|it| it.is_dir())?;
    // Installers write this file for a package that came from no index (PEP 610).
    let package = match read_json(&record.join("direct_url.json")) {
        Some(origin) => direct_url(&origin)?,
        None => format!("{NAME}=={VERSION}"),
    };
    Some(runner.iter().map(|word| (*word).to_owned()).chain([package, NAME.to_owned()]).collect())
}

fn direct_url(origin: &Value) -> Option<String> {
    let text = |pointer| origin.pointer(pointer).and_then(Value::as_str);
    Some(match text("/vcs_info/vcs").zip(text("/vcs_info/commit_id")) {
        Some((vcs, commit)) => format!("{vcs}+{}@{commit}", text("/url")?),
        None => text("/url")?.to_owned(),
    })
}

fn read_json(path: &Path) -> Option<Value> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// A path as a word of a command in a client's settings.
pub fn utf8(path: &Path) -> Result<String> {
    let refusal = || format!("a client's settings cannot hold {}: it is not UTF-8", path.display());
    path.to_str().map(str::to_owned).ok_or_else(|| Failure::work(refusal()))
}
