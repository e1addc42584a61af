//! Merging the text outside items: summary tables row by row, and the rest as prose.

use rustc_hash::{FxHashMap, FxHashSet};

use super::keyed::{self, Pairing, Rules};
use super::misaligned::is_misaligned;
use super::remarks::Posting;
use super::rows::{Grid, Outcome};
use super::{Merged, Sides, prose};
use crate::backlog::summary::{Table, remarked};
use crate::backlog::{Vocabulary, lines};
use crate::values::ItemId;

/// What became of the items, for their rows to follow.
pub struct Outcomes<'a> {
    pub verdicts: FxHashMap<ItemId, Outcome>,
    /// The old and new IDs of renumbered items.
    pub renumbered: FxHashSet<ItemId>,
    /// The rows that are items, and are left as a conflict wherever they stand.
    pub disputed: FxHashSet<ItemId>,
    pub words: Vocabulary<'a>,
    eol: &'a str,
}

impl<'a> Outcomes<'a> {
    pub fn new(words: Vocabulary<'a>, eol: &'a str) -> Self {
        Outcomes {
            verdicts: FxHashMap::default(),
            renumbered: FxHashSet::default(),
            disputed: FxHashSet::default(),
            words,
            eol,
        }
    }
}

pub fn merge(texts: Sides<&[u8]>, outcomes: &Outcomes) -> Merged {
    let is_plain = outcomes.verdicts.is_empty() && outcomes.disputed.is_empty();
    if let Some(text) = texts.resolved().filter(|text| is_plain || !text.contains(&b'|')) {
        return Merged::from(text);
    }
    let tables = texts
        .map(|text| Table::all_in(text, 0, outcomes.words).into_iter().filter(Table::is_summary).collect::<Vec<_>>());
    let (mut out, mut parts) = (Merged::default(), Vec::new());
    let mut done = Sides::<usize>::default();
    let mut cut = |ends: Sides<usize>| {
        let part =
            texts.zip(std::mem::replace(&mut done, ends)).zip(ends).map(|((text, start), end)| &text[start..end]);
        parts.push(part);
        part
    };
    for (index, (ours, theirs)) in tables.ours.iter().zip(&tables.theirs).enumerate() {
        let absent = Table { at: texts.base.len(), ..Table::default() };
        let tables = Sides { base: tables.base.get(index).unwrap_or(&absent), ours, theirs };
        let Some((merged, notices)) = Grid::new(tables, outcomes.words).map(|grid| merge_table(&grid, outcomes)) else {
            continue;
        };
        out.append(prose::merge(cut(tables.map(|table| table.at))));
        out.append(merged);
        let ends = tables.map(|table| table.span().end);
        cut(ends);
        let posting = Posting { is_remark: |line| remarked(line).is_some(), margin: None, eol: outcomes.eol };
        out.append(posting.merge(cut(texts.zip(ends).map(|(text, end)| end + remarks_length(&text[end..]))), &notices));
    }
    out.append(prose::merge(cut(texts.map(<[u8]>::len))));
    // Lines can have passed only to or from a part that has changed, and most often that is one table alone.
    parts.retain(|part| part.ours != part.base || part.theirs != part.base);
    if parts.len() > 1 && is_misaligned(&parts, |_| false) { prose::merge(texts) } else { out }
}

/// How much of the text below a table is remarks on its rows.
fn remarks_length(text: &[u8]) -> usize {
    let remarks = lines::with_offsets(text).filter(|(_, line)| !lines::is_blank(line));
    remarks.take_while(|(_, line)| remarked(line).is_some()).last().map_or(0, |(at, line)| at + line.len())
}

struct KeyedLine<'a> {
    id: ItemId,
    line: &'a [u8],
    table: &'a Table<'a>,
}

impl<'a> KeyedLine<'a> {
    fn title(&self) -> Option<&'a [u8]> {
        self.table.cell(self.line, self.table.title?)
    }
}

/// The table, and the notices for its rows that are items.
fn merge_table(grid: &Grid, outcomes: &Outcomes) -> (Merged, Vec<String>) {
    let rows = grid.tables.map(|table| {
        table.rows.iter().map(|row| KeyedLine { id: row.id(), line: row.line, table }).collect::<Vec<_>>()
    });
    let lists = rows.as_ref().map(Vec::as_slice);
    let rules = Rules {
        with_base: &|pairing: &mut Pairing<KeyedLine>| {
            pairing
                .by(|row| Some(row.line))
                .by(|row| Some((&row.id, row.title())))
                .by(|row| row.title().filter(|_| outcomes.renumbered.contains(&row.id)))
                .by(|row| Some(&row.id));
        },
        added: &|pairing| {
            pairing.by(|row| Some((&row.id, row.title()))).by(|row| Some(&row.id));
        },
        rank: &|one, other| (&one.id, one.line).cmp(&(&other.id, other.line)),
    };
    let model = grid.model();
    let mut out = Merged::from(&[model.header, model.delimiter].concat()[..]);
    let mut notices = Vec::new();
    for slot in keyed::align(lists, &rules) {
        let rows = keyed::members(slot, lists);
        let (lines, mut ids) = (
            rows.map(|row| row.map(|row| row.line)),
            [rows.ours, rows.theirs].into_iter().flatten().map(|row| &row.id),
        );
        if ids.clone().any(|id| outcomes.disputed.contains(id)) {
            out.push_conflict(lines.map(Option::unwrap_or_default));
            continue;
        }
        let outcome = ids.find_map(|id| outcomes.verdicts.get_key_value(id));
        let of_row = outcome.filter(|(_, outcome)| outcome.statuses.is_none());
        notices.extend(of_row.and_then(|(id, outcome)| Some(outcome.verdict.notice.as_ref()?.naming(id))));
        grid.merge_row(lines, outcome.map(|(_, outcome)| outcome), &mut out);
    }
    (out, notices)
}
