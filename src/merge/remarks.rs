//! Merging a text at whose end lines are posted: loser notices below an item, and any remark below a table of items.
//! Each is there once, and those of two sides never conflict.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Merged, Side, Sides, prose};
use crate::backlog::summary::remarked;
use crate::backlog::{Notice, is_notice, lines, markdown};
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

/// Where remarks stand, and how.
pub struct Posting<'a> {
    pub is_remark: fn(&[u8]) -> bool,
    /// What a remark is indented with. With none, a blank line sets it off.
    pub margin: Option<&'a [u8]>,
    pub eol: &'a str,
}

impl<'a> Posting<'a> {
    pub fn of_notices(margin: Option<&'a [u8]>, eol: &'a str) -> Self {
        Posting { is_remark: is_notice, margin, eol }
    }

    fn posted<'b>(&self, body: &'b [u8]) -> Vec<Posted<'b>> {
        let remarks = markdown::structural(body).filter(|(_, line)| (self.is_remark)(line));
        remarks.map(|(at, line)| Posted { at, line, subject: subject(line) }).collect()
    }

    /// The merged text, with the `fresh` notices that it lacks.
    pub fn merge(&self, bodies: Sides<&[u8]>, fresh: &[String]) -> Merged {
        let mut posted = bodies.map(|body| self.posted(body));
        let old: FxHashSet<Subject> = posted.base.drain(..).map(|each| each.subject).collect();
        Side::BOTH.into_iter().for_each(|side| posted[side].retain(|each| !old.contains(&each.subject)));
        let mut new: BTreeMap<&Subject, &[u8]> = BTreeMap::new();
        for each in posted.ours.iter().chain(&posted.theirs) {
            new.entry(&each.subject).and_modify(|line| *line = each.line.min(line)).or_insert(each.line);
        }
        let gap = if self.margin.is_some() { "" } else { self.eol }.as_bytes();
        let mut out = prose::merge(bodies);
        let are_rivals = !posted.ours.is_empty() && !posted.theirs.is_empty() && bodies.ours != bodies.theirs;
        // Every remark is appended in the same place, where it would clash with whatever the other side appended.
        if are_rivals || (!new.is_empty() && !out.is_clean()) {
            let bare = bodies.zip(posted.as_ref()).map(|(body, posted)| without(body, posted));
            out = prose::merge(bare.as_ref().map(Vec::as_slice));
            new.values().for_each(|line| out.push(&[gap, line].concat()));
        }
        for line in fresh.iter().map(String::as_bytes) {
            if !old.contains(&subject(line)) && !new.contains_key(&subject(line)) {
                out.push(&[self.margin.unwrap_or(gap), line, self.eol.as_bytes()].concat());
            }
        }
        out
    }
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
