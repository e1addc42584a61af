//! Merging a text at whose end lines are posted: loser notices below an item, and any remark below a table of items.
//! Each is there once, and those of two sides never conflict.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Merged, Side, Sides, prose};
use crate::backlog::summary::remarked;
use crate::backlog::{Notice, lines, markdown};
use crate::values::{Holder, ItemId, Time};

/// What makes two remarks the same one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Subject<'a> {
    /// A lost hold, and the row that the notice names.
    Hold(Time, Holder, Option<ItemId>),
    Other(&'a [u8]),
}

struct Posted<'a> {
    at: usize,
    line: &'a [u8],
    subject: Subject<'a>,
}

fn subject(line: &[u8]) -> Subject<'_> {
    match Notice::parse(line) {
        Some(notice) => Subject::Hold(notice.lost_acquired, notice.loser, remarked(line)),
        None => Subject::Other(line.trim_ascii()),
    }
}

/// The merged text, with the `fresh` notices that it lacks. A remark is indented by `margin` or, with none, set off by
/// a blank line.
pub fn merge(
    bodies: Sides<&[u8]>,
    is_remark: fn(&[u8]) -> bool,
    fresh: &[String],
    margin: Option<&[u8]>,
    eol: &str,
) -> Merged {
    let mut posted = bodies.map(|body| {
        let remarks = markdown::structural(body).filter(|(_, line)| is_remark(line));
        Vec::from_iter(remarks.map(|(at, line)| Posted { at, line, subject: subject(line) }))
    });
    let old: FxHashSet<Subject> = posted.base.drain(..).map(|each| each.subject).collect();
    Side::BOTH.into_iter().for_each(|side| posted[side].retain(|each| !old.contains(&each.subject)));
    let mut new: BTreeMap<&Subject, &[u8]> = BTreeMap::new();
    for each in posted.ours.iter().chain(&posted.theirs) {
        new.entry(&each.subject).and_modify(|line| *line = each.line.min(line)).or_insert(each.line);
    }
    let gap = if margin.is_some() { "" } else { eol }.as_bytes();
    let mut out = prose::merge(bodies);
    let are_rivals = !posted.ours.is_empty() && !posted.theirs.is_empty() && bodies.ours != bodies.theirs;
    // Every remark is appended in the same place, where it would clash with whatever the other side appended.
    if are_rivals || (!new.is_empty() && !out.is_clean()) {
        out = prose::merge(bodies.zip(posted.as_ref()).map(|(body, posted)| without(body, posted)).as_deref());
        new.values().for_each(|line| out.push(&[gap, line].concat()));
    }
    for line in fresh.iter().map(String::as_bytes) {
        if !old.contains(&subject(line)) && !new.contains_key(&subject(line)) {
            out.push(&[margin.unwrap_or(gap), line, eol.as_bytes()].concat());
        }
    }
    out
}

/// The body without these remarks and the blank line above each.
fn without(body: &[u8], remarks: &[Posted]) -> Vec<u8> {
    let mut rest = Vec::new();
    let mut done = 0;
    for remark in remarks {
        let above = &body[done..remark.at];
        let blank = lines::split(above).pop().filter(|line| lines::is_blank(line)).unwrap_or_default();
        rest.extend_from_slice(&above[..above.len() - blank.len()]);
        done = remark.at + remark.line.len();
    }
    rest.extend_from_slice(&body[done..]);
    rest
}
