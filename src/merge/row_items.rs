//! Which rows of a file's three versions are the same item, where the rows are the items. Their tables are merged with
//! the text around them, one by one, so a row that has left its table is seen only here.

use rustc_hash::FxHashMap;

use super::keyed::{self, Pairing};
use super::outcomes::{Inquire, Outcome, Outcomes};
use super::pieces::Pieces;
use super::sides::VERSIONS;
use super::{Side, Sides};
use crate::backlog::summary::{SummaryRow, Table};
use crate::backlog::{Document, Item, Part};

/// Each row's table, as the place of its section in `blocks` and its own in that section, by the row's offset.
fn tables(document: &Document, blocks: &[Pieces], version: usize) -> FxHashMap<usize, (usize, usize)> {
    let mut found = FxHashMap::default();
    for (section, pieces) in blocks.iter().enumerate() {
        let block = pieces.all()[version].and_then(|piece| document.blocks.get(piece.index));
        let Some(&Part::Text { at, text }) = block.map(|block| &block.part) else { continue };
        for (ordinal, table) in Table::all_in(text, at, document.words()).iter().enumerate() {
            found.extend(table.rows.iter().map(|row| (row.at, (section, ordinal))));
        }
    }
    found
}

fn pair_with_base<'l, 'a>(pairing: Pairing<'l, Item<'a>>) -> Pairing<'l, Item<'a>> {
    let pairing = pairing.by(|row| Some(row.text)).by(|row| Some((&row.id, row.title())));
    pairing.by(|row| Some(row.title()).filter(|title| !title.is_empty())).by(|row| Some(&row.id))
}

/// Decides on the rows that need more than a merge of their cells.
pub fn decide(documents: Sides<&Document>, blocks: &[Pieces], outcomes: &mut Outcomes, inquire: Inquire) {
    let lists = documents.map(|document| &document.rows[..]);
    if lists.ours.is_empty() && lists.theirs.is_empty() {
        return;
    }
    let tables = documents.zip(VERSIONS).map(|(document, version)| tables(document, blocks, version));
    for rows in keyed::align(lists, pair_with_base, |added| added.by(|row| Some(&row.id)), |row| &row.id) {
        let Some(Item { id, .. }) = rows.kept() else { continue };
        let (texts, titles) = (rows.map(|row| Some(row?.text)), || rows.or_default(Item::title).both());
        let names = texts.all().into_iter().flatten().map(|line| SummaryRow { at: 0, line }.id());
        let places = rows.zip(tables.as_ref()).map(|(row, tables)| tables.get(&row?.at));
        let has_moved = places.all().into_iter().flatten().any(|place| Some(place) != places.kept().or(places.base));
        let is_on_both = rows.ours.is_some() && rows.theirs.is_some();
        if rows.base.is_none() && is_on_both && (has_moved || titles()[0] != titles()[1]) {
            outcomes.filed_twice(id, titles());
            outcomes.disputed.extend(names);
        } else if has_moved && texts.zip(places).clash() {
            outcomes.leave_open(id, "one side moved it to another table, and the other changed or removed it");
            outcomes.disputed.extend(names);
        } else if rows.base.is_some_and(|old| Side::any(|side| rows[side].is_some_and(|new| new.id != old.id))) {
            outcomes.renumbered.extend(names);
        } else if is_on_both && texts.clash() {
            let verdict = outcomes.verdict(rows.map(|_| id), &rows.or_default(Item::unit), inquire);
            outcomes.verdicts.extend(names.zip(verdict.map(|verdict| Outcome { verdict, statuses: None })));
        }
    }
}
