//! Merging a file block by block, and what stands between the blocks.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::keyed::{self, Slot};
use super::misaligned::{has_surplus, is_misaligned};
use super::pieces::{self, Piece, Pieces, texts};
use super::row_items::{self, Case};
use super::rows::Outcome;
use super::summary::{self, Outcomes};
use super::verdict::{self, Verdict};
use super::{Contest, Decision, DecisionKind, Evidence, Merged, Side, Sides, item, prose};
use crate::backlog::summary::SummaryRow;
use crate::backlog::{Document, Item, Unit, Vocabulary};
use crate::values::{ItemId, LockValue};

/// How many new blocks beside a changed one are searched for its lines.
const MOST_NEIGHBOURS: usize = 8;

pub fn merge<'a>(
    documents: Sides<&'a Document<'a>>,
    eol: &str,
    inquire: &mut dyn FnMut(&Contest) -> Evidence,
) -> (Merged, Vec<Decision>) {
    let pieces = pieces::of(documents);
    let lists = pieces.as_ref().map(Vec::as_slice);
    let mut slots = pieces::align(lists);
    slots.retain(|slot| !is_dropped(keyed::members(*slot, lists)));
    let is_strict = Side::BOTH.into_iter().all(|side| documents[side].words().is_strict);
    let outcomes = Outcomes::new(Vocabulary { is_strict, ..documents.ours.words() }, eol);
    let mut merge = Merge { lists, eol, inquire, outcomes, decisions: Vec::new() };
    // Items come first, because the tables follow their verdicts.
    let mut done = merge.changed_items(&slots);
    merge.mark_orphans(&slots, &mut done);
    merge.mark_taken_ids(&slots, &mut done);
    row_items::cases(documents, &slots).into_iter().for_each(|case| merge.decide_row(case));
    let mut out = merge.assemble(&slots, done);
    out.push(documents.map(|document| document.tail).either());
    // A row that looked moved may only have had a heading put above it, and have merged by lines.
    merge
        .decisions
        .retain(|decision| !matches!(decision.kind, DecisionKind::Open | DecisionKind::Removed) || !out.is_clean());
    (out, merge.decisions)
}

fn units(items: item::Versions) -> Sides<Unit> {
    items.map(|item| item.map(Item::unit).unwrap_or_default())
}

fn conflict(texts: Sides<&[u8]>) -> Merged {
    let mut both = Merged::default();
    both.push_conflict(texts);
    both
}

/// Whether one side removed the block, and the other left it alone.
fn is_dropped(pieces: Pieces) -> bool {
    match (pieces.base, pieces.ours, pieces.theirs) {
        (Some(old), Some(kept), None) | (Some(old), None, Some(kept)) => prose::is_same(old.text, kept.text),
        _ => false,
    }
}

fn is_removed(pieces: Pieces) -> bool {
    pieces.base.is_some() && (pieces.ours.is_none() || pieces.theirs.is_none())
}

fn is_text(pieces: Pieces) -> bool {
    pieces.ours.or(pieces.theirs).is_some_and(|piece| piece.item.is_none())
}

struct Merge<'m, 'a> {
    lists: Sides<&'m [Piece<'a>]>,
    eol: &'m str,
    inquire: &'m mut dyn FnMut(&Contest) -> Evidence,
    outcomes: Outcomes<'m>,
    decisions: Vec<Decision>,
}

/// The merge of the slots from one on, and how many it stands for.
type Done = FxHashMap<usize, (Merged, usize)>;

impl<'m, 'a> Merge<'m, 'a> {
    fn members(&self, slot: Slot) -> Pieces<'m, 'a> {
        keyed::members(slot, self.lists)
    }

    fn decide(&mut self, item: &ItemId, kind: DecisionKind, reason: impl Into<String>) {
        self.decisions.push(Decision { item: item.clone(), kind, reason: reason.into() });
    }

    fn changed_items(&mut self, slots: &[Slot]) -> Done {
        let (mut done, mut tangles) = (Done::default(), self.tangles(slots).into_iter().peekable());
        let mut at = 0;
        while at < slots.len() {
            let (merged, length) = match tangles.next_if(|misaligned| misaligned.start == at) {
                Some(misaligned) => (Some(self.by_lines(&slots[misaligned.clone()])), misaligned.len()),
                None => (self.changed_item(self.members(slots[at])), 1),
            };
            done.extend(merged.map(|merged| (at, (merged, length))));
            at += length;
        }
        done
    }

    /// The runs of slots in which lines have passed from one block to the next, as they do when a heading is put in
    /// their midst.
    fn tangles(&self, slots: &[Slot]) -> Vec<Range<usize>> {
        let is_one_sided = |slot: &&Slot| slot.all().contains(&None);
        let mut tangles: Vec<Range<usize>> = Vec::new();
        for (at, pieces) in slots.iter().map(|slot| self.members(*slot)).enumerate() {
            let is_contested = Side::BOTH.into_iter().all(|side| texts(pieces).changed(side));
            if !is_contested || pieces.base.is_none() || (is_removed(pieces) && !is_text(pieces)) {
                continue;
            }
            let before = slots[..at].iter().rev().take(MOST_NEIGHBOURS).take_while(is_one_sided).count();
            let after = slots[at + 1..].iter().take(MOST_NEIGHBOURS).take_while(is_one_sided).count();
            let around = at.saturating_sub(before + 1)..slots.len().min(at + after + 2);
            // What a side removed from an item that the other changed is a conflict, wherever else it turns up.
            let parts = slots[around.clone()]
                .iter()
                .map(|slot| self.members(*slot))
                .filter(|each| !is_removed(*each) || is_text(*each));
            let has_verdict = units(pieces.map(|piece| piece?.item)).prevailing().is_none();
            let is_field = |line: &[u8]| has_verdict && self.outcomes.words.field_on(line).is_some();
            if is_misaligned(&parts.map(texts).collect::<Vec<_>>(), is_field) {
                let is_calm = |slot: Slot| {
                    slot.base.is_some() && texts(self.members(slot)).all().windows(2).all(|pair| pair[0] == pair[1])
                };
                let start = around.start + usize::from(is_calm(slots[around.start]));
                let start = tangles.pop_if(|last| last.end > start).map_or(start, |last| last.start);
                tangles.push(start..around.end - usize::from(is_calm(slots[around.end - 1])));
            }
        }
        tangles
    }

    /// These blocks of each version as one text, without the first one's lead.
    fn stretches(&self, run: &[Slot]) -> Sides<Vec<u8>> {
        let mut indexes = Sides::<Vec<usize>>::default();
        for slot in run {
            indexes.as_mut().zip(*slot).map(|(indexes, index)| indexes.extend(index));
        }
        indexes.zip(self.lists).map(|(mut indexes, list)| {
            indexes.sort_unstable();
            indexes
                .into_iter()
                .flat_map(|index| [list[index].lead, list[index].text])
                .skip(1)
                .collect::<Vec<_>>()
                .concat()
        })
    }

    /// Lines cannot settle whose lock stands, so an item that needs that is left as a conflict.
    fn by_lines(&mut self, run: &[Slot]) -> Merged {
        let stretches = self.stretches(run);
        let stretches = stretches.as_ref().map(Vec::as_slice);
        let mut merged = prose::merge(stretches);
        if merged.clone().into_clean().is_some_and(|result| has_surplus(&result, stretches)) {
            merged = conflict(stretches);
        }
        for slot in run {
            let items = self.members(*slot).map(|piece| piece?.item);
            if let Some(item) = items.ours.or(items.theirs).filter(|_| units(items).prevailing().is_none()) {
                self.decide(
                    &item.id,
                    DecisionKind::Open,
                    "both sides changed its fields, and one moved them out of it",
                );
                merged = if merged.is_clean() { conflict(stretches) } else { merged };
            }
        }
        merged
    }

    /// The merge of an item that both sides have and both changed.
    fn changed_item(&mut self, pieces: Pieces) -> Option<Merged> {
        let model = pieces.ours.or(pieces.theirs)?.item?;
        if is_removed(pieces) {
            self.decide(&model.id, DecisionKind::Removed, "one side removed or moved it, and the other changed it");
            return None;
        }
        let (ours, theirs) = pieces.ours.zip(pieces.theirs)?;
        let ids = pieces.map(|piece| piece.and_then(Piece::id).unwrap_or(&model.id));
        if Side::BOTH.into_iter().any(|side| ids.changed(side)) {
            self.outcomes.renumbered.extend(ids.all().map(Clone::clone));
        }
        if texts(pieces).prevailing().is_some() {
            return None;
        }
        if pieces.base.is_none() && ours.name() != theirs.name() && !model.has_no_id() {
            self.filed_twice(&model.id, [ours, theirs].map(|piece| piece.name().1));
            return Some(conflict(texts(pieces)));
        }
        let items = pieces.map(|piece| piece.map(|piece| piece.item.unwrap_or(model).over(piece.text)));
        let (items, id) = (items.as_ref().map(Option::as_ref), ids.either());
        let units = units(items);
        let verdict = self.verdict(ids, &units);
        let merged = item::merge(items, units.as_ref(), verdict.as_ref(), self.eol);
        if !merged.is_clean() && !verdict.as_ref().is_some_and(Verdict::is_open) {
            let why = match (&units.ours.lock, &units.theirs.lock) {
                (LockValue::Unreadable(why), _) | (_, LockValue::Unreadable(why)) => {
                    format!("its Lock decides nothing: {why}")
                }
                _ => "both sides changed the same field or lines".to_owned(),
            };
            self.decide(id, DecisionKind::Open, why);
        }
        let statuses = Some(units.map(|unit| unit.status));
        self.outcomes.verdicts.extend(verdict.map(|verdict| (id.clone(), Outcome { verdict, statuses })));
        Some(merged)
    }

    fn filed_twice(&mut self, id: &ItemId, [ours, theirs]: [std::borrow::Cow<str>; 2]) {
        self.decide(
            id,
            DecisionKind::FiledTwice,
            format!("it was filed on both sides, as \"{ours}\" and as \"{theirs}\""),
        );
    }

    fn verdict(&mut self, ids: Sides<&ItemId>, units: &Sides<Unit>) -> Option<Verdict> {
        let contest = || Contest { ids: ids.map(Clone::clone), units: units.clone() };
        let verdict = verdict::decide(units.as_ref(), || (self.inquire)(&contest()))?;
        self.decide(
            ids.either(),
            if verdict.is_open() { DecisionKind::Open } else { DecisionKind::Settled },
            &verdict.reason,
        );
        Some(verdict)
    }

    fn decide_row(&mut self, case: Case) {
        let (Case::Changed(rows) | Case::FiledTwice(rows) | Case::Moved(rows) | Case::Renumbered(rows)) = case;
        let Some(row) = rows.ours.or(rows.theirs) else { return };
        let names = rows.all().into_iter().flatten().map(|row| SummaryRow { at: 0, line: row.text }.id());
        match case {
            Case::Changed(_) => {
                let verdict = self.verdict(rows.map(|_| &row.id), &units(rows));
                self.outcomes
                    .verdicts
                    .extend(names.zip(verdict).map(|(name, verdict)| (name, Outcome { verdict, statuses: None })));
            }
            Case::FiledTwice(_) => {
                self.filed_twice(&row.id, Side::BOTH.map(|side| rows[side].map(Item::title).unwrap_or_default()));
                self.outcomes.disputed.extend(names);
            }
            Case::Moved(_) => {
                self.decide(
                    &row.id,
                    DecisionKind::Open,
                    "one side moved it to another table, and the other changed or removed it",
                );
                self.outcomes.disputed.extend(names);
            }
            Case::Renumbered(_) => self.outcomes.renumbered.extend(names),
        }
    }

    /// An item that one side filed under an ID which the other side gave to an older one is left as a conflict.
    fn mark_taken_ids(&mut self, slots: &[Slot], done: &mut Done) {
        for side in Side::BOTH.into_iter().filter(|_| slots.iter().any(|slot| slot.base.is_none())) {
            let members = slots.iter().map(|slot| keyed::members(*slot, self.lists));
            let is_renumbered =
                |pieces: &Pieces| pieces.base.is_some() && pieces.map(|piece| piece?.id()).changed(side);
            let given = members.clone().filter(is_renumbered).filter_map(|pieces| pieces[side]?.item);
            let given: FxHashMap<&ItemId, &Item> =
                given.filter(|item| !item.has_no_id()).map(|item| (&item.id, item)).collect();
            let filed = members.enumerate().filter(|(_, pieces)| pieces.base.is_none() && pieces[side].is_none());
            let clashes: Vec<_> =
                filed.filter_map(|(at, pieces)| Some((at, pieces, pieces[side.other()]?.item?))).collect();
            for (at, pieces, item) in clashes {
                if let Some(older) = given.get(&item.id) {
                    self.filed_twice(&item.id, [older.title(), item.title()]);
                    done.entry(at).or_insert((conflict(texts(pieces)), 1));
                }
            }
        }
    }

    /// A task that one side put under another may end up under a third, through what the other side did around it. It is
    /// left as a conflict.
    fn mark_orphans(&mut self, slots: &[Slot], done: &mut Done) {
        let mut open: Vec<Slot> = Vec::new();
        for (at, slot) in slots.iter().enumerate() {
            let pieces = self.members(*slot);
            if is_text(pieces) {
                continue;
            }
            let depths = pieces.map(|piece| Some(piece?.item?.depth()));
            open.truncate(depths.either().unwrap_or(0));
            let is_orphan = |side: &Side| {
                let outer = pieces[*side]
                    .and_then(|piece| piece.outer)
                    .filter(|_| depths.changed(*side) && !depths.changed(side.other()));
                outer.is_some() && open.last().and_then(|above| above[*side]) != outer
            };
            if let Some(id) = Side::BOTH.into_iter().find(is_orphan).and_then(|side| pieces[side]?.id()) {
                self.decide(
                    id,
                    DecisionKind::Open,
                    "one side put it under a task that the other moved, removed or added to",
                );
                done.entry(at).or_insert((conflict(texts(pieces)), 1));
            }
            open.push(*slot);
        }
    }

    fn assemble(&self, slots: &[Slot], mut done: Done) -> Merged {
        let mut out = Merged::default();
        let mut at = 0_usize;
        while at < slots.len() {
            let before = at.checked_sub(1).map(|before| slots[before]);
            let sections = (at..slots.len())
                .take_while(|next| is_text(self.members(slots[*next])) && !done.contains_key(next))
                .count();
            at += match done.remove(&at) {
                Some((merged, length)) => {
                    out.push(self.lead(slots[at], before));
                    out.append(merged);
                    length
                }
                None if sections > 0 => {
                    out.append(self.merge_sections(&slots[at..at + sections], before));
                    sections
                }
                None => {
                    self.push_block(slots[at], before, &mut out);
                    1
                }
            };
        }
        out
    }

    fn push_block(&self, slot: Slot, before: Option<Slot>, out: &mut Merged) {
        let (pieces, lead) = (keyed::members(slot, self.lists), self.lead(slot, before));
        if is_removed(pieces) {
            return out
                .push_conflict(pieces.map(|piece| piece.map(|piece| [lead, piece.text].concat()).unwrap_or_default()));
        }
        out.push(lead);
        match texts(pieces).resolved().filter(|_| !is_text(pieces)) {
            Some(text) => out.push(text),
            None => out.append(summary::merge(texts(pieces), &self.outcomes)),
        }
    }

    /// Sections with no item between them. Where a side added or removed a heading, lines have passed from one to the
    /// next, and only the whole stretch can be compared.
    fn merge_sections(&self, run: &[Slot], before: Option<Slot>) -> Merged {
        let mut apart = Merged::default();
        for (slot, before) in run.iter().zip([before].into_iter().chain(run.iter().copied().map(Some))) {
            self.push_block(*slot, before, &mut apart);
        }
        // Two notes that the sides added in one place may be two versions of one. A table of items speaks for itself.
        let has_note = |run: &[Slot], side: Side| {
            let added =
                run.iter().filter(|slot| slot[side.other()].is_none()).filter_map(|slot| self.members(*slot)[side]);
            added.into_iter().any(|piece| piece.is_note())
        };
        let mut gaps = run.split(|slot| slot.base.is_some());
        let has_rivals = gaps.any(|gap| Side::BOTH.into_iter().all(|side| has_note(gap, side)));
        if (apart.is_clean() && !has_rivals) || run.len() == 1 {
            return apart;
        }
        let stretches = self.stretches(run);
        let mut together = Merged::from(self.lead(run[0], before));
        together.append(summary::merge(stretches.as_ref().map(Vec::as_slice), &self.outcomes));
        if together.is_clean() || has_rivals { together } else { apart }
    }

    /// The blank lines and rules before a block. They belong to the place, not to the block, so they come from a
    /// version that has the same neighbours, and otherwise from wherever the block is set off from another.
    fn lead(&self, slot: Slot, before: Option<Slot>) -> &[u8] {
        let is_neighbour = slot.zip(before.unwrap_or_default()).map(|(at, before_at)| match before {
            Some(_) => at.is_some() && at == before_at.map(|before_at| before_at + 1),
            None => at == Some(0),
        });
        let leads = keyed::members(slot, self.lists).map(|piece| piece.map(|piece| piece.lead));
        match (is_neighbour.ours, is_neighbour.theirs) {
            (true, true) => leads.either().unwrap_or_default(),
            (true, false) => leads.ours.unwrap_or_default(),
            (false, true) => leads.theirs.unwrap_or_default(),
            (false, false) if before.is_none() => b"",
            (false, false) => {
                let set_off = slot.zip(self.lists).map(|(at, list)| list.get(at?.max(1)).map(|piece| piece.lead));
                set_off.either().or(set_off.ours.max(set_off.theirs)).unwrap_or(self.eol.as_bytes())
            }
        }
    }
}
