//! Finds programs on the shell's `PATH`, for a client that starts without it.

use std::{env, ops::Range, path::Path};

use indexmap::IndexSet;

/// What a desktop app has on its `PATH` anyway.
const SYSTEM_FOLDERS: [&str; 5] = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"];

/// The file that a bare name starts. A link stays a link, since it outlasts an upgrade.
pub fn locate(name: &str) -> Option<String> {
    let path = env::var_os("PATH").filter(|_| !name.contains('/'))?;
    let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
    let file = folders.map(|folder| folder.join(name)).find(|file| is_program(file))?;
    file.into_os_string().into_string().ok()
}

#[cfg(unix)]
fn is_program(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

/// On Windows every app has the user's `PATH`, so a bare name will do.
#[cfg(not(unix))]
fn is_program(_: &Path) -> bool {
    false
}

/// The file that a command line starts by a bare name, also after `env NAME=value`, and where in
/// the line that name stands.
pub fn program_of(line: &str) -> Option<(String, Range<usize>)> {
    let mut start = 0;
    for word in line.split(' ').take_while(|word| !word.contains(['\'', '"', '\\'])) {
        if !word.is_empty() && word != "env" && !word.contains('=') {
            return Some((locate(word)?, start..start + word.len()));
        }
        start += word.len() + 1;
    }
    None
}

/// A `PATH` that finds these files, unless there are none.
pub fn path_with(files: &[String]) -> Option<String> {
    let own = files.iter().filter_map(|file| Path::new(file).parent());
    let folders: IndexSet<_> = own.chain(SYSTEM_FOLDERS.iter().map(Path::new)).collect();
    env::join_paths(folders).ok().filter(|_| !files.is_empty())?.into_string().ok()
}
