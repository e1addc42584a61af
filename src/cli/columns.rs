//! Making text fit a window, by the columns that it takes there.

use unicode_width::UnicodeWidthStr;

const NARROWEST: usize = 40;

fn window_width() -> Option<usize> {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok());
    asked.or_else(|| Some(terminal_size::terminal_size_of(std::io::stdout())?.0.0)).map(usize::from)
}

/// How wide the board and the timeline are drawn.
pub fn drawing_width() -> usize {
    window_width().unwrap_or(80).max(NARROWEST)
}

pub fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// The start of a text that is wider than `width`. Marks and joiners take no room of their own, so the whole start is
/// measured each time.
pub fn head(text: &str, width: usize) -> &str {
    let heads = text.char_indices().map(|(at, _)| &text[..at]).take(8 * width);
    heads.take_while(|head| head.width() <= width).last().unwrap_or_default()
}

/// The same for its end.
pub fn tail(text: &str, width: usize) -> &str {
    let tails = text.char_indices().rev().map(|(at, _)| &text[at..]).take(8 * width);
    tails.take_while(|tail| tail.width() <= width).last().unwrap_or_default()
}

/// Cuts a table's cells until its lines fit the window, or 120 columns in a pipe, and returns each column's width.
/// `limits` has the columns that may be cut, each with its least width, in the order in which they give way.
pub fn fit(rows: &mut [Vec<String>], limits: &[(usize, usize)]) -> Vec<usize> {
    let widths = |rows: &[Vec<String>]| -> Vec<usize> {
        (0..).map_while(|column| rows.iter().filter_map(|row| Some(row.get::<usize>(column)?.width())).max()).collect()
    };
    for (column, least) in limits.iter().copied() {
        let widths = widths(rows);
        let total: usize = widths.iter().map(|width| width + 2).sum();
        let excess = (total - 2).saturating_sub(window_width().unwrap_or(120));
        let width = widths[column].saturating_sub(excess).max(least);
        for cell in rows.iter_mut().map(|row| &mut row[column]).filter(|cell| cell.width() > width) {
            *cell = format!("{}…", head(cell, width - 1));
        }
    }
    widths(rows)
}
