//! What an item's earlier holders left behind, so that the next one need not start from nothing.

use std::fmt;

use serde::Serialize;

use crate::git::{Commit, Id, short};
use crate::model::ItemState;
use crate::model::holds::{End, How};
use crate::observe::{PastHold, Snapshot, Tracker};
use crate::values::{Holder, ItemId, Result, Time};

const MOST_COMMITS: usize = 10;

#[derive(Debug, Serialize)]
pub struct EarlierHold {
    pub item: ItemId,
    pub holder: Holder,
    /// When the lock ran out, or was ended before that.
    pub expired: Time,
    #[serde(flatten)]
    pub ending: Ending,
    pub branches: Vec<LeftBranch>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "ended", rename_all = "kebab-case")]
pub enum Ending {
    Expiry,
    Override { by: Holder, reason: String },
    Handoff,
    Release,
}

#[derive(Debug, Serialize)]
pub struct LeftBranch {
    pub name: String,
    /// The newest of its commits that the trunk lacks, each as its short name and subject.
    pub commits: Vec<String>,
}

/// The hold that `taker` takes over: the last one, if it expired or was overridden.
pub fn of(snapshot: &Snapshot, state: &ItemState, taker: &Holder) -> Result<Option<EarlierHold>> {
    let is_override = |end: &End| matches!(end.how, How::Override { .. });
    let mut last = lapsed(snapshot, state)?;
    if last.is_none() && snapshot.with_recent_trunk(&[state], "Backlock-Override")?[0].ends().any(is_override) {
        last = snapshot.past_holds(state)?.into_iter().next().filter(|past| is_override(&past.end));
    }
    let others = last.filter(|past| past.end.lock.holder != *taker);
    others.map(|past| left_by(snapshot, state, past, &mut Vec::new())).transpose()
}

/// Every earlier hold that left commits which the trunk lacks, the last first.
pub fn with_work(snapshot: &Snapshot, state: &ItemState) -> Result<Vec<EarlierHold>> {
    if snapshot.branches.is_empty() || state.is_landed {
        return Ok(Vec::new());
    }
    let lapsed = if state.live(snapshot.view.now).next().is_none() { lapsed(snapshot, state)? } else { None };
    let (mut all, mut tips) = (Vec::new(), Vec::new());
    for past in lapsed.into_iter().chain(snapshot.past_holds(state)?) {
        let mut hold = left_by(snapshot, state, past, &mut tips)?;
        hold.branches.retain(|branch| !branch.commits.is_empty());
        all.extend((!hold.branches.is_empty()).then_some(hold));
    }
    Ok(all)
}

/// The commit from which a reviewer, a tester or whoever reworks the item starts.
pub fn work_to_go_on(snapshot: &Snapshot, state: &ItemState) -> Result<Option<Id>> {
    let handed_in = snapshot.handed_in_tip(state)?;
    if handed_in.is_some() || !state.status.is_handed_in() {
        return Ok(handed_in);
    }
    // It was released for review, with no `done`.
    let Some(last) = with_work(snapshot, state)?.into_iter().next() else { return Ok(None) };
    let [only] = &last.branches[..] else { return Ok(None) };
    Ok(snapshot.branches.iter().find(|branch| branch.name == only.name).map(|branch| branch.tip))
}

/// The lock that the item still shows, as a hold that ends at its expiry.
fn lapsed(snapshot: &Snapshot, state: &ItemState) -> Result<Option<PastHold>> {
    state.locks.first().map(|held| snapshot.as_past(state, held, held.lock.expires)).transpose()
}

/// The branches that are most closely tied to the hold. `tips` are those that have been listed already.
fn left_by(snapshot: &Snapshot, state: &ItemState, past: PastHold, tips: &mut Vec<Id>) -> Result<EarlierHold> {
    let PastHold { end: End { lock, at, by, how, .. }, traces } = past;
    let (tracker, mut tied) = (Tracker::new(snapshot, state)?, Vec::new());
    for branch in &snapshot.branches {
        let mut signs = tracker.signs(branch, &traces)?;
        // A reviewer's hold begins after the last commit, and the branch is then an earlier holder's.
        signs.names_item &= signs.was_worked_on || !state.status.is_handed_in();
        signs.was_worked_on |= branch.name.contains(lock.holder.as_str());
        let is_empty = tracker.fresh_commits(branch)?.is_empty();
        tied.extend(signs.tie_earlier().map(|tie| (tie, is_empty, branch)));
    }
    let closest = tied.iter().filter(|(_, is_empty, _)| !is_empty).map(|(tie, ..)| *tie).max();
    let mut branches = Vec::new();
    for (.., branch) in tied.into_iter().filter(|(tie, ..)| Some(*tie) >= closest) {
        if !tips.contains(&branch.tip) {
            let commits = tracker.fresh_commits(branch)?.iter().take(MOST_COMMITS).map(|each| summary(each)).collect();
            branches.push(LeftBranch { name: branch.name.clone(), commits });
            tips.push(branch.tip);
        }
    }
    let expired = at.min(lock.expires);
    let ending = match how {
        _ if !lock.is_live(at) => Ending::Expiry,
        How::Override { reason } => Ending::Override { by, reason },
        How::Handoff => Ending::Handoff,
        _ => Ending::Release,
    };
    Ok(EarlierHold { item: state.id.clone(), holder: lock.holder, expired, ending, branches })
}

fn summary(commit: &Commit) -> String {
    format!("{} {}", short(commit.id), commit.message.lines().next().unwrap_or_default())
}

impl fmt::Display for EarlierHold {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let EarlierHold { item, holder, expired: at, ending, branches } = self;
        match ending {
            Ending::Expiry => write!(out, "{item} was last held by {holder}, whose lock expired at {at}."),
            Ending::Override { by, reason } => {
                write!(out, "{item} was last held by {holder}, whose lock {by} overrode at {at} ({reason}).")
            }
            Ending::Handoff => write!(out, "{item} was held by {holder}, who handed it off at {at}."),
            Ending::Release => write!(out, "{item} was held by {holder}, who released it at {at}."),
        }?;
        out.write_str(if branches.is_empty() { " No branch of theirs was found." } else { " They left:" })?;
        for branch in branches {
            write!(out, "\n  {}", branch.name)?;
            branch.commits.iter().try_for_each(|commit| write!(out, "\n    {commit}"))?;
        }
        Ok(())
    }
}
