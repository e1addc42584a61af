//! What the merge of one file has made of its items so far: for the user to hear, and for their rows to follow.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::verdict::{self, Verdict};
use super::{Contest, Evidence, Sides};
use crate::backlog::Unit;
use crate::values::{ItemId, Status};

/// What the merge made of one item, where that is worth telling.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Decision {
    pub item: ItemId,
    pub kind: DecisionKind,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DecisionKind {
    Settled,
    /// The item is left with a conflict.
    Open,
    /// The same, because one side took it out of the file.
    #[serde(rename = "open")]
    Removed,
    /// Each side filed other work under this ID.
    FiledTwice,
}

/// Asks history about a contested lock.
pub type Inquire<'a> = &'a mut dyn FnMut(&Contest) -> Evidence;

pub struct Outcome {
    pub verdict: Verdict,
    /// `None` where the row is the item itself.
    pub statuses: Option<Sides<Status>>,
}

#[derive(Default)]
pub struct Outcomes {
    pub decisions: Vec<Decision>,
    pub verdicts: FxHashMap<ItemId, Outcome>,
    /// The old and new IDs of renumbered items.
    pub renumbered: FxHashSet<ItemId>,
    /// The rows that are items, and are left as a conflict wherever they stand.
    pub disputed: FxHashSet<ItemId>,
}

impl Outcomes {
    pub fn tell(&mut self, item: &ItemId, kind: DecisionKind, reason: &str) {
        self.decisions.push(Decision { item: item.clone(), kind, reason: reason.into() });
    }

    pub fn leave_open(&mut self, item: &ItemId, reason: &str) {
        self.tell(item, DecisionKind::Open, reason);
    }

    pub fn filed_twice(&mut self, item: &ItemId, [ours, theirs]: [Cow<str>; 2]) {
        let reason = format!("it was filed on both sides, as \"{ours}\" and as \"{theirs}\"");
        self.tell(item, DecisionKind::FiledTwice, &reason);
    }

    /// Applies the lock rule, and tells its reason.
    pub fn verdict(&mut self, ids: Sides<&ItemId>, units: &Sides<Unit>, inquire: Inquire) -> Option<Verdict> {
        let contest = || Contest { ids: ids.map(Clone::clone), units: units.clone() };
        let verdict = verdict::decide(units.as_ref(), || inquire(&contest()))?;
        let kind = if verdict.is_open() { DecisionKind::Open } else { DecisionKind::Settled };
        self.tell(ids.either(), kind, &verdict.reason);
        Some(verdict)
    }
}
