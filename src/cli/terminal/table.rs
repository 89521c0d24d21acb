//! Lays out a table that fits the terminal.

use console::{Alignment, Term, measure_text_width, pad_str};

use super::{
    BOLD, one_line,
    wrap::{width_of, wrap},
};

const GAP: usize = 2;
/// With fewer columns than this, a wrapped last cell would be mostly line breaks.
const MIN_WRAP_WIDTH: usize = 24;

/// Columns without borders. Only the last is wrapped, since the others hold names and paths that
/// are there to be copied. Where they leave it too little, each row is stacked.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| one_line(&cell))).collect();
    let header = header.map(|title| format!("{BOLD}{title}{BOLD:#}"));
    let all = || [&header].into_iter().chain(&rows);
    let widest = |column: usize| all().map(|row| measure_text_width(&row[column])).max();
    let widths: Vec<_> = (0..N).filter_map(widest).collect();
    let Some((last_width, widths)) = widths.split_last() else { return String::new() };
    let start: usize = widths.iter().map(|width| width + GAP).sum();

    let width = width_of(&Term::stdout());
    let left = width.map(|width| width.saturating_sub(start));
    let words = all().filter_map(|row| row.last()).flat_map(|cell| cell.split(' '));
    let needed = words.map(measure_text_width).fold(MIN_WRAP_WIDTH.min(*last_width), usize::max);
    if left.is_some_and(|left| left < needed) {
        return wrap(&stacked(&rows), width);
    }
    let next_line = format!("\n{}", " ".repeat(start));
    let lines = all().filter_map(|row| row.split_last()).map(|(last, cells)| {
        let cells = cells.iter().zip(widths);
        let padded = cells.map(|(cell, width)| pad_str(cell, width + GAP, Alignment::Left, None));
        let line = padded.collect::<String>() + &wrap(last, left).replace('\n', &next_line);
        line.trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Each row as its name, with the other cells indented below. The last, which may be a sentence,
/// has its own line.
fn stacked<const N: usize>(rows: &[[String; N]]) -> String {
    let records = rows.iter().filter_map(|row| row.split_first()).map(|(name, cells)| {
        let (short, last) = cells.split_at(cells.len().saturating_sub(1));
        let short: Vec<_> = short.iter().map(String::as_str).filter(|it| !it.is_empty()).collect();
        let lines = [format!("{BOLD}{name}{BOLD:#}"), short.join(" | "), last.concat()];
        lines.into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n    ")
    });
    records.collect::<Vec<_>>().join("\n")
}
