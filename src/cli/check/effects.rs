//! Reports the operations whose effect may not be what their method says.

use std::collections::HashMap;

use serde::Serialize;
use turbomcp_openapi::{Effect, ExtractedOperation, OpenApiProvider};

use crate::cli::terminal::{BOLD, one_line, table};

/// Of each list, so that the flaws stay on the screen. `--json` has them all.
pub const MAX_SHOWN: usize = 10;

/// Also of the operations that are left out, since `--read-only` may be why they are.
#[derive(Serialize)]
pub struct Effects {
    posts_that_look_like_reads: Vec<Entry>,
    gets_taken_for_writes: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    path: String,
    effect: Effect,
    /// The flag that makes it a read.
    flag: String,
    /// The GET or POST that the flag would make a read of too.
    #[serde(skip_serializing_if = "Option::is_none")]
    shares_path_with: Option<String>,
}

impl Effects {
    pub fn of(api: &OpenApiProvider) -> Self {
        let all = || api.operations().iter().chain(api.skipped());
        let writes =
            all().filter(|it| !it.is_read_only() && ["GET", "POST"].contains(&&*it.method));
        let writes: HashMap<_, _> =
            writes.map(|it| ((&*it.method, &*it.path), it.name())).collect();
        let entry = |operation: &ExtractedOperation| {
            let other = if operation.method == "GET" { "POST" } else { "GET" };
            Entry {
                name: operation.name().to_owned(),
                path: operation.path.clone(),
                effect: operation.effect(),
                flag: reads_flag(&operation.path),
                shares_path_with: writes.get(&(other, &*operation.path)).map(|&it| it.to_owned()),
            }
        };
        let gets = all().filter(|it| it.method == "GET" && !it.is_read_only());
        let posts = all().filter(|it| it.looks_like_a_read());
        Self {
            posts_that_look_like_reads: posts.map(entry).collect(),
            gets_taken_for_writes: gets.map(entry).collect(),
        }
    }

    pub fn render(&self) -> String {
        let Self { posts_that_look_like_reads: posts, gets_taken_for_writes: gets } = self;
        let mut sections = Vec::new();
        if !posts.is_empty() {
            // Not a table, which would break a long flag that the reader wants to copy.
            let mut text = format!(
                "{BOLD}POSTs that look like reads:{BOLD:#} {}. Each counts as a write; if it only \
                 reads, add its flag",
                posts.len()
            );
            for Entry { name, flag, shares_path_with, .. } in posts.iter().take(MAX_SHOWN) {
                text += &format!("\n    {name}: {}", one_line(flag));
                text.extend(shares_path_with.iter().map(|other| format!(" (matches {other} too)")));
            }
            sections.push(text + &more(posts));
        }
        if !gets.is_empty() {
            let row =
                |it: &Entry| [it.name.clone(), format!("GET {}", it.path), it.effect.to_string()];
            let table = table(["NAME", "REQUEST", "EFFECT"], gets.iter().take(MAX_SHOWN).map(row));
            sections.push(format!(
                "{BOLD}GETs taken for writes:{BOLD:#} {}. If one only reads, name its path with \
                 --reads\n{table}{}",
                gets.len(),
                more(gets)
            ));
        }
        sections.join("\n\n")
    }
}

pub fn more<T>(entries: &[T]) -> String {
    match entries.len().saturating_sub(MAX_SHOWN) {
        0 => String::new(),
        more => format!("\nand {more} more, which --json lists"),
    }
}

/// For this path alone, quoted for a POSIX shell.
fn reads_flag(path: &str) -> String {
    let pattern = regex::escape(path).replace(r"\-", "-").replace(r"\#", "#");
    format!("--reads '{}'", pattern.replace('\'', r"\x27"))
}
