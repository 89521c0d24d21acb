//! Lays out a table that fits the terminal.

use std::{env, sync::LazyLock};

use comfy_table::{Attribute, Cell, ColumnConstraint, ContentArrangement, Table, presets};

use super::{BOLD, one_line};

const GAP: u16 = 2;

/// Columns without borders that fit the terminal's width, or `COLUMNS`. The first column is never
/// broken, since its names are there to be copied.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| one_line(&cell))).collect();
    let mut table = bare_table();
    table.set_header(header.map(bold)).add_rows(&rows);
    let widths = table.column_max_content_widths().into_iter();
    let mut widths = widths.map(|width| usize::from(width.saturating_add(GAP)));
    let (names, rest) = (widths.next().unwrap_or_default(), widths.sum::<usize>());
    // Squeezed to under half their width, the other columns would be mostly line breaks.
    if table.width().is_some_and(|width| names + rest / 2 > width.into()) {
        return stacked(&rows);
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, GAP));
    }
    table.set_constraints([ColumnConstraint::ContentWidth]).trim_fmt()
}

/// Each row as its name, with the other cells indented below.
fn stacked<const N: usize>(rows: &[[String; N]]) -> String {
    let records = rows.iter().filter_map(|row| row.split_first()).map(|(name, cells)| {
        let mut below = bare_table();
        let cells = cells.iter().map(String::as_str).filter(|cell| !cell.is_empty());
        below.add_row([cells.collect::<Vec<_>>().join(" | ")]);
        for column in below.column_iter_mut() {
            column.set_padding((2 * GAP, 0));
        }
        format!("{BOLD}{name}{BOLD:#}\n{}", below.trim_fmt())
    });
    records.collect::<Vec<_>>().join("\n")
}

fn bare_table() -> Table {
    static WIDTH: LazyLock<Option<u16>> = LazyLock::new(|| {
        let asked = env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        asked.or_else(|| Table::new().width()).filter(|width| *width > 0)
    });
    let mut table = Table::new();
    table.load_style(presets::NOTHING).style_text_only();
    match *WIDTH {
        Some(width) => table.set_width(width).set_content_arrangement(ContentArrangement::Dynamic),
        None => table.force_no_tty(),
    };
    table
}

fn bold(text: &str) -> Cell {
    Cell::new(text).add_attribute(Attribute::Bold)
}
