//! Which rows of a file's three versions are the same item, where the rows are the items. Their tables are merged with
//! the text around them, one by one, so a row that has left its table is seen only here.

use rustc_hash::FxHashMap;

use super::item::Versions;
use super::keyed::{self, Pairing, Rules, Slot};
use super::{Side, Sides};
use crate::backlog::summary::Table;
use crate::backlog::{Document, Item, Part};

pub enum Case<'d, 'a> {
    /// Both sides changed it where it stands.
    Changed(Versions<'d, 'a>),
    FiledTwice(Versions<'d, 'a>),
    /// One side moved it to another table, and the other changed it, removed it or moved it elsewhere.
    Moved(Versions<'d, 'a>),
    Renumbered(Versions<'d, 'a>),
}

/// Each row's table, as the slot of its section and its place among that section's tables, by the row's offset.
fn tables(
    document: &Document,
    slots: &[Slot],
    index: impl Fn(&Slot) -> Option<usize>,
) -> FxHashMap<usize, (usize, usize)> {
    let mut found = FxHashMap::default();
    for (slot, block) in
        slots.iter().enumerate().filter_map(|(at, slot)| Some((at, document.blocks.get(index(slot)?)?)))
    {
        let Part::Text { at, text } = block.part else { continue };
        for (ordinal, table) in Table::all_in(text, at, document.words()).iter().enumerate() {
            found.extend(table.rows.iter().map(|row| (row.at, (slot, ordinal))));
        }
    }
    found
}

/// The rows that need more than a merge of their cells. `slots` are those of the file's sections.
pub fn cases<'d, 'a>(documents: Sides<&'d Document<'a>>, slots: &[Slot]) -> Vec<Case<'d, 'a>> {
    let lists = documents.map(|document| &document.rows[..]);
    if lists.ours.is_empty() && lists.theirs.is_empty() {
        return Vec::new();
    }
    let tables = Sides {
        base: tables(documents.base, slots, |slot| slot.base),
        ours: tables(documents.ours, slots, |slot| slot.ours),
        theirs: tables(documents.theirs, slots, |slot| slot.theirs),
    };
    let with_base = |pairing: &mut Pairing<Item>| {
        pairing.by(|row| Some(row.text)).by(|row| Some((&row.id, row.title())));
        pairing.by(|row| Some(row.title()).filter(|title| !title.is_empty())).by(|row| Some(&row.id));
    };
    let added = |pairing: &mut Pairing<Item>| {
        pairing.by(|row| Some(&row.id));
    };
    let case = |rows: Versions<'d, 'a>| {
        let texts = rows.map(|row| row.map(|row| row.text));
        let places = rows.zip(tables.as_ref()).map(|(row, tables)| tables.get(&row?.at));
        let differs = |one: Option<_>, other: Option<_>| one.is_some() && other.is_some() && one != other;
        let has_moved = differs(places.ours, places.theirs)
            || Side::BOTH.into_iter().any(|side| differs(places.base, places[side]));
        let ids = rows.map(|row| row.map(|row| &row.id));
        match (rows.base, rows.ours, rows.theirs) {
            (None, Some(ours), Some(theirs)) if has_moved || ours.title() != theirs.title() => {
                Some(Case::FiledTwice(rows))
            }
            _ if has_moved && texts.zip(places).prevailing().is_none() => Some(Case::Moved(rows)),
            (Some(_), ..) if Side::BOTH.into_iter().any(|side| ids[side].is_some() && ids.changed(side)) => {
                Some(Case::Renumbered(rows))
            }
            (_, Some(_), Some(_)) if texts.prevailing().is_none() => Some(Case::Changed(rows)),
            _ => None,
        }
    };
    let aligned =
        keyed::align(lists, &Rules { with_base: &with_base, added: &added, rank: &|one, other| one.id.cmp(&other.id) });
    aligned.into_iter().map(|slot| keyed::members(slot, lists)).filter_map(case).collect()
}
