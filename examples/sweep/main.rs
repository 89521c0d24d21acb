//! Loads every OpenAPI document under some folders, and checks the tools that come out.
//!
//! ```text
//! sweep [--sample COUNT] [--seed NUMBER] FOLDER...
//! ```
//!
//! Faults and totals go to stdout, progress to stderr. The exit status is 1 if there is a fault.
//! Nothing is sent anywhere.

mod census;
mod rules;

use std::collections::BTreeSet;
use std::error::Error;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, panic};

use turbomcp_openapi::{GetAs, OpenApiProvider, SchemaProfile};

use self::rules::Rules;

const USAGE: &str = "usage: sweep [--sample COUNT] [--seed NUMBER] FOLDER...";
/// One mistake can show in every tool of a document.
const FAULTS_SHOWN: usize = 5;

/// How often the name of a GET makes it count as a write.
#[derive(Default)]
struct Gets {
    all: usize,
    taken_for_writes: usize,
}

fn main() -> ExitCode {
    match chosen_documents() {
        Ok(documents) => sweep(&documents),
        Err(error) => {
            eprintln!("{error}\n{USAGE}");
            ExitCode::from(2)
        }
    }
}

fn chosen_documents() -> Result<Vec<PathBuf>, Box<dyn Error>> {
    let (mut documents, mut sample, mut seed) = (Vec::new(), usize::MAX, 0);
    let mut arguments = env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--sample" => sample = arguments.next().unwrap_or_default().parse()?,
            "--seed" => seed = arguments.next().unwrap_or_default().parse()?,
            path => collect(path.as_ref(), &mut documents).map_err(|e| format!("{path}: {e}"))?,
        }
    }
    documents.sort();
    fastrand::Rng::with_seed(seed).shuffle(&mut documents);
    documents.truncate(sample);
    documents.sort();
    if documents.is_empty() { Err("no documents were found".into()) } else { Ok(documents) }
}

fn collect(path: &Path, documents: &mut Vec<PathBuf>) -> io::Result<()> {
    if path.metadata()?.is_dir() {
        for entry in fs::read_dir(path)? {
            collect(&entry?.path(), documents)?;
        }
    } else if path.extension().is_some_and(|end| end == "json" || end == "yaml" || end == "yml") {
        documents.push(path.into());
    }
    Ok(())
}

fn sweep(documents: &[PathBuf]) -> ExitCode {
    let (mut operations, mut failed) = (0, 0);
    let (mut rules, mut gets) = (Rules::default(), Gets::default());
    for (path, number) in documents.iter().zip(1..) {
        let checked = || check(path, &mut rules, &mut gets);
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(checked));
        let (count, faults) = match outcome {
            Ok(Ok(checked)) => checked,
            Ok(Err(error)) => (0, vec![error.to_string()]),
            Err(_) => (0, vec!["panicked".into()]),
        };
        operations += count;
        failed += usize::from(!faults.is_empty());
        for fault in faults.iter().take(FAULTS_SHOWN) {
            println!("{}: {fault:.400}", path.display());
        }
        let progress = format!("{number}/{} documents, {operations} operations", documents.len());
        if io::stderr().is_terminal() {
            eprint!("{progress}\r");
        } else if number % 100 == 0 {
            eprintln!("{progress}");
        }
    }
    println!("{} documents, {operations} operations, {failed} with faults", documents.len());
    println!("GETs taken for writes: {} of {}", gets.taken_for_writes, gets.all);
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The number of a document's operations, and what is wrong with its tools.
fn check(
    path: &Path,
    rules: &mut Rules,
    gets: &mut Gets,
) -> Result<(usize, Vec<String>), Box<dyn Error>> {
    let written = census::operations(path)?;
    let mut faults = Vec::new();
    for &profile in SchemaProfile::ALL {
        let provider =
            OpenApiProvider::from_file(path)?.with_get(GetAs::Tool).with_schemas(profile);
        if profile == SchemaProfile::Faithful {
            for get in provider.tools().filter(|tool| tool.method == "GET") {
                gets.all += 1;
                gets.taken_for_writes += usize::from(!get.is_read_only());
            }
        }
        let offered: BTreeSet<_> =
            provider.tools().map(|tool| format!("{} {}", tool.method, tool.path)).collect();
        faults.extend(written.difference(&offered).map(|lost| format!("{lost} is no tool")));
        faults.extend(offered.difference(&written).map(|new| format!("{new} is invented")));
        let names: BTreeSet<_> = provider.tools().map(|tool| tool.name()).collect();
        if names.len() != written.len() {
            faults.push(format!("{} operations have {} names", written.len(), names.len()));
        }
        for tool in provider.tools() {
            let found = rules.faults(&tool.tool_definition(), profile);
            faults
                .extend(found.iter().map(|fault| format!("{} ({profile}): {fault}", tool.name())));
        }
    }
    Ok((written.len(), faults))
}
