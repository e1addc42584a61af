//! Git's conflict markers: drawing them, and reading them back.

use std::ops::Range;

use super::{Merged, Sides};
use crate::backlog::lines;
use crate::values::text::{BOM, line_end, one_line};

pub const USUAL_SIZE: usize = 7;

#[derive(Clone, Debug)]
pub struct Markers {
    pub size: usize,
    pub labels: Sides<String>,
    /// As git's `diff3` and `zdiff3` styles do.
    pub shows_base: bool,
}

impl Default for Markers {
    fn default() -> Self {
        let labels = Sides { base: "base", ours: "ours", theirs: "theirs" }.map(str::to_owned);
        Markers { size: USUAL_SIZE, labels, shows_base: false }
    }
}

impl Markers {
    pub fn draw(&self, merged: Merged) -> Vec<u8> {
        let mut out = Vec::new();
        for (before, texts) in merged.conflicts {
            out.extend(before);
            self.draw_conflict(&texts, &mut out);
        }
        if out.is_empty() { merged.end } else { [out, merged.end].concat() }
    }

    fn draw_conflict(&self, texts: &Sides<Vec<u8>>, out: &mut Vec<u8>) {
        let eol = line_end(if texts.ours.is_empty() { &texts.theirs } else { &texts.ours });
        // A marker is one only at the very start of its line, so a BOM moves into the sides.
        let bom = if out == BOM { std::mem::take(out) } else { Vec::new() };
        let mut section = |mark: &str, label: &str, text: &[u8]| {
            let marker = format!("{} {}", mark.repeat(self.size), one_line(label));
            out.extend([marker.trim_end().as_bytes(), eol.as_bytes()].concat());
            if !text.is_empty() {
                out.extend([&bom, text].concat());
            }
        };
        section("<", &self.labels.ours, &texts.ours);
        if self.shows_base {
            section("|", &self.labels.base, &texts.base);
        }
        section("=", "", &texts.theirs);
        section(">", &self.labels.theirs, b"");
    }
}

/// One marker line of a text.
struct Marker {
    mark: u8,
    size: usize,
    span: Range<usize>,
}

impl Marker {
    fn read((at, line): (usize, &[u8])) -> Option<Self> {
        let mark = *line.first().filter(|mark| b"<|=>".contains(mark))?;
        let size = line.iter().take_while(|byte| **byte == mark).count();
        let is_marker = size >= USUAL_SIZE && line.get(size).is_none_or(u8::is_ascii_whitespace);
        is_marker.then_some(Marker { mark, size, span: at..at + line.len() })
    }

    fn follows(&self, last: &Marker) -> bool {
        self.size == last.size && matches!((last.mark, self.mark), (b'<', b'|') | (b'<' | b'|', b'=') | (b'=', b'>'))
    }
}

/// A file with markers as the conflicts that they stand for. Markers that never close are only text.
pub fn read(text: &[u8]) -> Merged {
    let mut merged = Merged::default();
    let mut done = 0;
    let mut open: Vec<Marker> = Vec::new();
    for marker in lines::with_offsets(text).filter_map(Marker::read) {
        // Markers of another size are those of an inner merge, quoted in the base.
        if marker.mark == b'<' && open.first().is_none_or(|first| first.size == marker.size) {
            open = vec![marker];
        } else if open.last().is_some_and(|last| marker.follows(last)) {
            open.push(marker);
        }
        if let [first, .., last @ Marker { mark: b'>', .. }] = &open[..] {
            let after = |mark| {
                let pair = open.windows(2).find(|pair| pair[0].mark == mark);
                pair.map_or(&b""[..], |pair| &text[pair[0].span.end..pair[1].span.start])
            };
            merged.push(&text[done..first.span.start]);
            merged.push_conflict(Sides { base: b'|', ours: b'<', theirs: b'=' }.map(after));
            done = last.span.end;
            open.clear();
        }
    }
    merged.push(&text[done..]);
    merged
}

/// The text with bare markers, so that two drawings of the same conflicts are equal.
pub fn plain(text: &[u8]) -> Vec<u8> {
    Markers::default().draw(read(text))
}
