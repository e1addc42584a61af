//! Merging a file block by block, and what stands between the blocks.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::misaligned::{has_surplus, is_misaligned};
use super::outcomes::{Inquire, Outcome, Outcomes};
use super::pieces::{self, Piece, Pieces, texts};
use super::sides::VERSIONS;
use super::verdict::Verdict;
use super::{Decision, DecisionKind, Merged, Side, Sides, item, prose, row_items, summary};
use crate::backlog::{Document, Item, Unit, Vocabulary};
use crate::values::{ItemId, LockValue};

/// How many new blocks beside a changed one are searched for its lines.
const MOST_NEIGHBOURS: usize = 8;

pub fn merge<'a>(documents: Sides<&'a Document<'a>>, eol: &str, inquire: Inquire) -> (Merged, Vec<Decision>) {
    let pieces = pieces::of(documents);
    let lists = pieces.as_deref();
    let mut blocks = pieces::align(lists);
    blocks.retain(|pieces| !is_dropped(*pieces));
    let is_strict = documents.ours.words().is_strict && documents.theirs.words().is_strict;
    let (words, blocks) = (Vocabulary { is_strict, ..documents.ours.words() }, &blocks[..]);
    let mut merge = Merge { lists, blocks, words, eol, outcomes: Outcomes::default(), done: FxHashMap::default() };
    // Items come first, because the tables follow their verdicts.
    merge.changed_items(inquire);
    merge.mark_orphans();
    merge.mark_taken_ids();
    row_items::decide(documents, blocks, &mut merge.outcomes, inquire);
    let mut out = merge.assemble();
    out.push(documents.map(|document| document.tail).either());
    // A row that looked moved may only have had a heading put above it, and have merged by lines.
    let mut decisions = merge.outcomes.decisions;
    decisions.retain(|each| !matches!(each.kind, DecisionKind::Open | DecisionKind::Removed) || !out.is_clean());
    (out, decisions)
}

fn units(pieces: Pieces) -> Sides<Unit> {
    pieces.map(|piece| piece?.item).or_default(Item::unit)
}

/// Whether one side removed the block, and the other left it alone.
fn is_dropped(pieces: Pieces) -> bool {
    let is_same = |(old, kept): (&Piece, &Piece)| prose::is_same(old.text, kept.text);
    pieces.is_removed() && pieces.base.zip(pieces.kept()).is_some_and(is_same)
}

fn is_text(pieces: Pieces) -> bool {
    pieces.kept().is_some_and(|piece| piece.item.is_none())
}

/// These blocks of each version as one text, without the first one's lead.
fn stretches(run: &[Pieces]) -> Sides<Vec<u8>> {
    VERSIONS.map(|version| {
        let pieces = run.iter().filter_map(|pieces| pieces.all()[version]).sorted_by_key(|piece| piece.index);
        bstr::concat(pieces.flat_map(|piece| [piece.lead, piece.text]).skip(1))
    })
}

struct Merge<'m, 'a> {
    lists: Sides<&'m [Piece<'a>]>,
    /// In the result's order.
    blocks: &'m [Pieces<'m, 'a>],
    words: Vocabulary<'m>,
    eol: &'m str,
    outcomes: Outcomes,
    /// The merge of the blocks from one on, and how many it stands for.
    done: FxHashMap<usize, (Merged, usize)>,
}

impl Merge<'_, '_> {
    fn changed_items(&mut self, inquire: Inquire) {
        let (blocks, mut runs, mut at) = (self.blocks, self.misaligned_runs().into_iter().peekable(), 0);
        while at < blocks.len() {
            let (merged, length) = match runs.next_if(|run| run.start == at) {
                Some(run) => (Some(self.by_lines(&blocks[run.clone()])), run.len()),
                None => (self.changed_item(blocks[at], inquire), 1),
            };
            self.done.extend(merged.map(|merged| (at, (merged, length))));
            at += length;
        }
    }

    /// The runs of blocks in which lines have passed from one to the next, as they do when a heading is put in their
    /// midst.
    fn misaligned_runs(&self) -> Vec<Range<usize>> {
        let (blocks, mut runs) = (self.blocks, Vec::<Range<usize>>::new());
        let is_one_sided = |pieces: &&Pieces| pieces.transpose().is_none();
        let is_calm = |at: usize| blocks[at].base.is_some() && texts(blocks[at]).are_alike();
        // What a side removed from an item that the other changed is a conflict, wherever else it turns up.
        let counts = |pieces: &Pieces| !pieces.is_removed() || is_text(*pieces);
        for (at, pieces) in blocks.iter().enumerate() {
            if pieces.base.is_none() || !counts(pieces) || Side::any(|side| !texts(*pieces).changed(side)) {
                continue;
            }
            let before = blocks[..at].iter().rev().take(MOST_NEIGHBOURS).take_while(is_one_sided).count();
            let after = blocks[at + 1..].iter().take(MOST_NEIGHBOURS).take_while(is_one_sided).count();
            let (start, end) = (at.saturating_sub(before + 1), blocks.len().min(at + after + 2));
            let parts = Vec::from_iter(blocks[start..end].iter().copied().filter(counts).map(texts));
            let has_verdict = units(*pieces).clash();
            if is_misaligned(&parts, |line| has_verdict && self.words.field_on(line).is_some()) {
                let start = start + usize::from(is_calm(start));
                let start = runs.pop_if(|last| last.end > start).map_or(start, |last| last.start);
                runs.push(start..end - usize::from(is_calm(end - 1)));
            }
        }
        runs
    }

    /// Lines cannot settle whose lock stands, so an item that needs that is left as a conflict.
    fn by_lines(&mut self, run: &[Pieces]) -> Merged {
        let (stretches, mut needs_verdict) = (stretches(run), false);
        for pieces in run.iter().filter(|pieces| units(**pieces).clash()) {
            let Some(id) = pieces.map(|piece| piece?.id()).kept() else { continue };
            self.outcomes.leave_open(id, "both sides changed its fields, and one moved them out of it");
            needs_verdict = true;
        }
        let merged = prose::merge(stretches.as_deref());
        let is_wrong = merged.is_clean() && (needs_verdict || has_surplus(&merged.end, stretches.as_deref()));
        if is_wrong { Merged::conflict(stretches) } else { merged }
    }

    /// The merge of an item that both sides have and both changed.
    fn changed_item(&mut self, pieces: Pieces, inquire: Inquire) -> Option<Merged> {
        let (model, outcomes) = (pieces.kept()?.item?, &mut self.outcomes);
        if pieces.is_removed() {
            outcomes.tell(&model.id, DecisionKind::Removed, "one side removed or moved it, and the other changed it");
        }
        let (ours, theirs) = pieces.ours.zip(pieces.theirs)?;
        let ids = pieces.map(|piece| piece.and_then(Piece::id).unwrap_or(&model.id));
        if !ids.are_alike() {
            outcomes.renumbered.extend(ids.all().map(Clone::clone));
        }
        if !texts(pieces).clash() {
            return None;
        }
        if pieces.base.is_none() && ours.name() != theirs.name() && !model.has_no_id() {
            outcomes.filed_twice(&model.id, [ours, theirs].map(|piece| piece.name().1));
            return Some(Merged::conflict(texts(pieces)));
        }
        let items = pieces.map(|piece| piece.map(|piece| piece.item.unwrap_or(model).over(piece.text)));
        let (items, id) = (items.as_ref().map(Option::as_ref), ids.either());
        let units = items.or_default(Item::unit);
        let verdict = outcomes.verdict(ids, &units, inquire);
        let merged = item::merge(items, units.as_ref(), verdict.as_ref().unwrap_or(&Verdict::default()), self.eol);
        if !merged.is_clean() && !verdict.as_ref().is_some_and(Verdict::is_open) {
            match (&units.ours.lock, &units.theirs.lock) {
                (LockValue::Unreadable(why), _) | (_, LockValue::Unreadable(why)) => {
                    outcomes.leave_open(id, &format!("its Lock decides nothing: {why}"));
                }
                _ => outcomes.leave_open(id, "both sides changed the same field or lines"),
            }
        }
        let statuses = Some(units.map(|unit| unit.status));
        outcomes.verdicts.extend(verdict.map(|verdict| (id.clone(), Outcome { verdict, statuses })));
        Some(merged)
    }

    /// An item that one side filed under an ID which the other side gave to an older one is left as a conflict.
    fn mark_taken_ids(&mut self) {
        let (old, new): (Vec<_>, Vec<_>) = self.blocks.iter().enumerate().partition(|(_, each)| each.base.is_some());
        for side in Side::BOTH {
            let renumbered = old.iter().filter(|(_, pieces)| pieces.map(|piece| piece?.id()).changed(side));
            let given = renumbered.filter_map(|(_, pieces)| pieces[side]?.item).filter(|item| !item.has_no_id());
            let given: FxHashMap<&ItemId, &Item> = given.map(|item| (&item.id, item)).collect();
            for (at, pieces) in new.iter().filter(|(_, pieces)| pieces[side].is_none()) {
                if let Some(item) = pieces.kept().and_then(|piece| piece.item)
                    && let Some(older) = given.get(&item.id)
                {
                    self.outcomes.filed_twice(&item.id, [older.title(), item.title()]);
                    self.done.entry(*at).or_insert((Merged::conflict(texts(**pieces)), 1));
                }
            }
        }
    }

    /// A task that one side put under another may end up under a third, through what the other side did around it. It is
    /// left as a conflict.
    fn mark_orphans(&mut self) {
        let mut open: Vec<Pieces> = Vec::new();
        for (at, pieces) in self.blocks.iter().copied().enumerate().filter(|(_, pieces)| !is_text(*pieces)) {
            let depths = pieces.map(|piece| Some(piece?.item?.depth()));
            open.truncate(depths.either().unwrap_or(0));
            if let Some(side) = depths.only_changer()
                && let Some(Piece { item: Some(item), outer: outer @ Some(_), .. }) = pieces[side]
                && open.last().and_then(|above| above[side]).map(|above| above.index) != *outer
            {
                let reason = "one side put it under a task that the other moved, removed or added to";
                self.outcomes.leave_open(&item.id, reason);
                self.done.entry(at).or_insert((Merged::conflict(texts(pieces)), 1));
            }
            open.push(pieces);
        }
    }

    fn assemble(&mut self) -> Merged {
        let (mut out, mut at) = (Merged::default(), 0);
        while at < self.blocks.len() {
            let is_section = |at: &usize| is_text(self.blocks[*at]) && !self.done.contains_key(at);
            let sections = (at..self.blocks.len()).take_while(is_section).count();
            if let Some((merged, length)) = self.done.remove(&at) {
                out.push(self.lead(at));
                out.append(merged);
                at += length;
            } else if sections > 1 {
                out.append(self.merge_sections(at..at + sections));
                at += sections;
            } else {
                self.push_block(at, &mut out);
                at += 1;
            }
        }
        out
    }

    fn push_block(&self, at: usize, out: &mut Merged) {
        let (pieces, lead) = (self.blocks[at], self.lead(at));
        if pieces.is_removed() {
            return out.push_conflict(pieces.or_default(|piece| [lead, piece.text].concat()));
        }
        out.push(lead);
        match texts(pieces).resolved() {
            Some(text) if !is_text(pieces) => out.push(text),
            _ => out.append(summary::merge(texts(pieces), &self.outcomes, self.words, self.eol)),
        }
    }

    /// Sections with no item between them. Where a side added or removed a heading, lines have passed from one to the
    /// next, and only the whole stretch can be compared.
    fn merge_sections(&self, range: Range<usize>) -> Merged {
        let (run, mut apart) = (&self.blocks[range.clone()], Merged::default());
        range.clone().for_each(|at| self.push_block(at, &mut apart));
        // Two notes that the sides added in one place may be two versions of one. A table of items speaks for itself.
        let has_note = |gap: &[Pieces], side: Side| {
            gap.iter().any(|pieces| pieces[side.other()].is_none() && pieces[side].is_some_and(Piece::is_note))
        };
        let mut gaps = run.split(|pieces| pieces.base.is_some());
        let has_rivals = gaps.any(|gap| has_note(gap, Side::Ours) && has_note(gap, Side::Theirs));
        if apart.is_clean() && !has_rivals {
            return apart;
        }
        let mut together = Merged::clean(self.lead(range.start));
        together.append(summary::merge(stretches(run).as_deref(), &self.outcomes, self.words, self.eol));
        if together.is_clean() || has_rivals { together } else { apart }
    }

    /// The blank lines and rules before a block. They belong to the place, not to the block, so they come from a
    /// version that has the same neighbours, and otherwise from wherever the block is set off from another.
    fn lead(&self, at: usize) -> &[u8] {
        let pieces = self.blocks[at];
        let is_neighbour = |side: Side| {
            let next = if at == 0 { Some(0) } else { self.blocks[at - 1][side].map(|before| before.index + 1) };
            pieces[side].is_some_and(|piece| Some(piece.index) == next)
        };
        let leads = pieces.map(|piece| Some(piece?.lead));
        match Side::BOTH.map(is_neighbour) {
            [true, true] => leads.either().unwrap_or_default(),
            [true, false] => leads.ours.unwrap_or_default(),
            [false, true] => leads.theirs.unwrap_or_default(),
            [false, false] if at == 0 => b"",
            [false, false] => {
                let set_off = pieces.zip(self.lists).map(|(piece, list)| Some(list.get(piece?.index.max(1))?.lead));
                set_off.either().or(set_off.ours.max(set_off.theirs)).unwrap_or(self.eol.as_bytes())
            }
        }
    }
}
