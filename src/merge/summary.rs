//! Merging the text outside items: summary tables row by row, and the rest as prose.

use super::misaligned::is_misaligned;
use super::outcomes::Outcomes;
use super::rows::Grid;
use super::{Merged, Sides, prose, remarks};
use crate::backlog::summary::{Table, remarked};
use crate::backlog::{Vocabulary, lines};

pub fn merge(texts: Sides<&[u8]>, outcomes: &Outcomes, words: Vocabulary, eol: &str) -> Merged {
    let is_plain = outcomes.verdicts.is_empty() && outcomes.disputed.is_empty();
    if let Some(text) = texts.resolved().filter(|text| is_plain || !text.contains(&b'|')) {
        return Merged::clean(text);
    }
    let tables = texts.map(|text| Vec::from_iter(Table::all_in(text, 0, words).into_iter().filter(Table::is_summary)));
    let (mut out, mut parts, mut done) = (Merged::default(), Vec::new(), Sides::<usize>::default());
    let mut cut = |ends: Sides<usize>| {
        let part = texts.zip(done.zip(ends)).map(|(text, (start, end))| &text[start..end]);
        parts.push(part);
        done = ends;
        part
    };
    for (index, (ours, theirs)) in tables.ours.iter().zip(&tables.theirs).enumerate() {
        let absent = Table { at: texts.base.len(), ..Table::default() };
        let tables = Sides { base: tables.base.get(index).unwrap_or(&absent), ours, theirs };
        let Some(grid) = Grid::new(tables, words) else { continue };
        out.append(prose::merge(cut(tables.map(|table| table.at))));
        let notices = grid.merge(outcomes, &mut out);
        let ends = tables.map(|table| table.span().end);
        cut(ends);
        let below = cut(texts.zip(ends).map(|(text, end)| end + remarks_length(&text[end..])));
        out.append(remarks::merge(below, |line| remarked(line).is_some(), &notices, None, eol));
    }
    out.append(prose::merge(cut(texts.map(<[u8]>::len))));
    // Lines can have passed only to or from a part that has changed, and most often that is one table alone.
    parts.retain(|part| !part.are_alike());
    if parts.len() > 1 && is_misaligned(&parts, |_| false) { prose::merge(texts) } else { out }
}

/// How much of the text below a table is remarks on its rows.
fn remarks_length(text: &[u8]) -> usize {
    let remarks = lines::with_offsets(text).filter(|(_, line)| !lines::is_blank(line));
    remarks.take_while(|(_, line)| remarked(line).is_some()).last().map_or(0, |(at, line)| at + line.len())
}
