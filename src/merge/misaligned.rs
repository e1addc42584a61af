//! Noticing that two versions are not cut alike. A heading or a sentence put into a table moves the rows below it into
//! another part; merged part by part, such a line would be doubled, or would come back after the other side deleted it.

use bstr::ByteSlice;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Side, Sides};
use crate::backlog::lines;
use crate::backlog::lookup::looks_like_an_id;
use crate::backlog::summary::SummaryRow;
use crate::values::ItemId;

/// Whether a line has passed from one part to another on one side, while the other side removed or changed it. A line
/// that `is_delicate` need only have passed.
pub fn is_misaligned(parts: &[Sides<&[u8]>], is_delicate: impl Fn(&[u8]) -> bool) -> bool {
    let gains: Vec<[FxHashMap<&[u8], isize>; 2]> =
        parts.iter().map(|part| Side::BOTH.map(|side| gains(part.base, part[side]))).collect();
    let has_passed = |side: usize| {
        let entered: FxHashSet<&[u8]> = gains.iter().flat_map(|part| with_sign(&part[side], 1)).collect();
        let new_parts = gains.iter().zip(parts).filter(|(_, part)| part.base.is_empty());
        let new_names: FxHashSet<&[u8]> =
            new_parts.flat_map(|(part, _)| with_sign(&part[side], 1)).filter_map(name).collect();
        gains.iter().any(|part| {
            // `| Lock | — |` has not left an item that has a new Lock row, although a new neighbour has one like it.
            let mut by_name: FxHashMap<&[u8], isize> = FxHashMap::default();
            for (name, gain) in part[side].iter().filter_map(|(line, gain)| Some((name(line)?, gain))) {
                *by_name.entry(name).or_default() += gain;
            }
            with_sign(&part[side], -1).any(|line| {
                let is_gone_there = part[1 - side].get(line).is_some_and(|gain| *gain < 0);
                let has_left = name(line).is_none_or(|name| by_name[name] < 0);
                // On its way into a new part it may have got another value.
                let is_renewed = || name(line).is_some_and(|name| new_names.contains(name));
                has_left && (entered.contains(line) || is_renewed()) && (is_gone_there || is_delicate(line))
            })
        })
    };
    has_passed(0) || has_passed(1)
}

/// Whether a result has a line or a row twice that the base has once, or has one that a side deleted. A line merge does
/// that to what a side has moved.
pub fn has_surplus(result: &[u8], texts: Sides<&[u8]>) -> bool {
    let counts = |text: &[u8]| {
        let lines = text.lines().filter(|line| line.iter().any(u8::is_ascii_alphanumeric));
        lines.counts_by(|line| row_id(line).map_or(line.to_vec(), |id| id.to_string().into()))
    };
    let (before, after) = (texts.map(counts), counts(result));
    before.base.iter().filter(|(_, count)| **count == 1).any(|(key, _)| {
        let [ours, theirs, merged] = [&before.ours, &before.theirs, &after].map(|each| *each.get(key).unwrap_or(&0));
        merged >= (ours + theirs).max(1)
    })
}

/// The ID that a table's row starts with.
pub fn row_id(line: &[u8]) -> Option<ItemId> {
    line.starts_with(b"|").then(|| SummaryRow { at: 0, line }.id()).filter(looks_like_an_id)
}

/// How many more times each line is in `new` than in `old`.
fn gains<'a>(old: &'a [u8], new: &'a [u8]) -> FxHashMap<&'a [u8], isize> {
    // What they start and end with alike needs no counting.
    let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let start = old[..same].rfind_byte(b'\n').map_or(0, |at| at + 1);
    let same = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let end = old[old.len() - same..].find_byte(b'\n').map_or(0, |at| same - at - 1);
    let mut gains = FxHashMap::default();
    for (text, sign) in [(old, -1), (new, 1)] {
        for line in text[start..text.len() - end].lines().filter(|line| !lines::is_blank(line)) {
            *gains.entry(line.trim_ascii()).or_default() += sign;
        }
    }
    gains
}

fn with_sign<'a>(gains: &FxHashMap<&'a [u8], isize>, sign: isize) -> impl Iterator<Item = &'a [u8]> {
    gains.iter().filter(move |(_, gain)| gain.signum() == sign).map(|(line, _)| *line)
}

/// What stays of a task, a row or a field when its value changes.
fn name(line: &[u8]) -> Option<&[u8]> {
    let rest = line.strip_prefix(b"|").unwrap_or(line);
    lines::task_text(line).or_else(|| Some(rest[..rest.find_byteset(b"|:")?].trim_ascii()))
}
