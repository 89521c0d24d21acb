//! Writes the report of `check` for a terminal.

use indexmap::IndexMap;
use indicatif::DecimalBytes;
use turbomcp_openapi::Flaw;

use super::{
    credentials,
    effects::{MAX_SHOWN, more},
    lock::LockReport,
    report::{ApiReport, Listing, Report},
};
use crate::cli::terminal::{BOLD, ERROR, WARNING, count, one_line, table};

pub fn render(report: &Report) -> String {
    let apis = report.apis.iter();
    let sections = apis.flat_map(|api| {
        let credentials =
            credentials::render(&api.credentials, api.missing_credentials, api.unsent_credentials);
        [overview(api), left_out(api), api.effects.render(), credentials, flaws(api)]
    });
    let sections = sections
        .chain(report.toolkit.tables())
        .chain([listing(&report.listing)])
        .chain(report.locks.iter().map(LockReport::render))
        .filter(|text| !text.is_empty());
    sections.collect::<Vec<_>>().join("\n\n")
}

fn overview(api: &ApiReport) -> String {
    let prefix = api.prefix.as_ref().map(|prefix| format!("[api.{prefix}]")).unwrap_or_default();
    let title = one_line(&format!("{prefix} {} {}", api.title, api.version));
    let mut text = format!(
        "{BOLD}{title}{BOLD:#}\nOperations: {} exposed, {} left out, {} lost",
        api.exposed,
        api.left_out.len(),
        api.lost
    );
    if api.internal > 0 {
        text += &format!(", {} internal", api.internal);
    }
    if let Some(url) = &api.base_url {
        text += &format!("\nBase URL: {}", one_line(url));
    }
    if let Some(reason) = &api.cannot_serve {
        text += &format!("\n{WARNING}Cannot be served yet:{WARNING:#} {}", one_line(reason));
    }
    text
}

fn left_out(api: &ApiReport) -> String {
    if api.left_out.is_empty() {
        return String::new();
    }
    let shown = api.left_out.iter().take(MAX_SHOWN);
    let rows = shown.map(|left| [left.name.clone(), format!("{} {}", left.method, left.path)]);
    let table = table(["NAME", "REQUEST"], rows);
    format!("{BOLD}Left out by the settings:{BOLD:#}\n{table}{}", more(&api.left_out))
}

fn flaws(api: &ApiReport) -> String {
    if api.flaws.is_empty() {
        return format!("{BOLD}Flaws:{BOLD:#} none");
    }
    // A generator makes the same mistake in many places.
    let mut kinds: IndexMap<_, Vec<_>> = IndexMap::new();
    for Flaw { pointer, message, loses_operation, .. } in &api.flaws {
        kinds.entry((*loses_operation, message)).or_default().push(pointer);
    }
    // Not a table, which would break a long pointer that the reader wants to copy.
    let mut text = format!("{BOLD}Flaws:{BOLD:#} {}", api.flaws.len());
    for ((is_lost, message), pointers) in kinds {
        let (style, label) = if is_lost { (ERROR, "lost") } else { (WARNING, "flaw") };
        text += &format!("\n{style}{label}:{style:#} {}", one_line(message));
        for pointer in pointers.into_iter().filter(|pointer| !pointer.is_empty()) {
            text += &format!("\n    {}", one_line(pointer));
        }
    }
    text
}

fn listing(listing: &Listing) -> String {
    let size = |bytes: usize| DecimalBytes(bytes as u64).to_string();
    let text = format!(
        "{BOLD}Tool list:{BOLD:#} {} in {}, and {} ({} mode)",
        count(listing.tools, "tool"),
        size(listing.bytes),
        count(listing.resources, "resource"),
        listing.mode
    );
    if listing.largest_tools.is_empty() {
        return text;
    }
    let rows = listing.largest_tools.iter().map(|tool| [tool.name.clone(), size(tool.bytes)]);
    format!("{text}\n\n{BOLD}Largest tools:{BOLD:#}\n{}", table(["NAME", "SIZE"], rows))
}
