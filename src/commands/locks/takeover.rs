//! What an item's earlier holders left behind, so that the next one need not start from nothing.

use std::fmt;

use serde::Serialize;

use super::worktree::{made_for, slug};
use crate::git::{Commit, Id, short};
use crate::model::holds::{End, How};
use crate::observe::{ItemState, PastHold, Place, Snapshot};
use crate::values::message::SUBJECT;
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
    let last = if !state.locks.is_empty() {
        lapsed(snapshot, state)?
    } else if snapshot.with_recent_trunk(&[state], "Backlock-Override")?.iter().any(|each| each.ends().any(is_override))
    {
        snapshot.past_holds(state)?.into_iter().next().filter(|past| is_override(&past.end))
    } else {
        None
    };
    last.filter(|past| past.end.lock.holder != *taker)
        .map(|past| left_by(snapshot, state, past, &mut Vec::new()))
        .transpose()
}

/// Every earlier hold that left commits which the trunk lacks, the last first.
pub fn with_work(snapshot: &Snapshot, state: &ItemState) -> Result<Vec<EarlierHold>> {
    if snapshot.branches.is_empty() || state.progress.is_landed {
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

/// The lock that the item still shows, as a hold that ends at its expiry.
fn lapsed(snapshot: &Snapshot, state: &ItemState) -> Result<Option<PastHold>> {
    let Some(held) = state.locks.first() else { return Ok(None) };
    let record = state.record.as_ref().filter(|_| held.place == Place::Ledger);
    let (held, written_in) = if snapshot.branches.is_empty() { (held.clone(), None) } else { snapshot.traced(held)? };
    let author = match written_in {
        Some(commit) => Some(snapshot.history.repo.commit(commit)?.author.clone()),
        None => record.and_then(|record| record.author.clone()),
    };
    let end = End::new(held.lock.clone(), held.lock.expires, held.lock.holder, How::Replaced);
    let branch = record.and_then(|record| record.branch.clone());
    Ok(Some(PastHold { end, acquired: held.acquired, branch, author, written_in }))
}

/// A branch is the holder's if it has the lock, if the ledger names it, if its name or a commit of its own names the
/// holder or the item, or if the lock's author committed to it during the hold. `tips` are those listed already.
fn left_by(snapshot: &Snapshot, state: &ItemState, past: PastHold, tips: &mut Vec<Id>) -> Result<EarlierHold> {
    let PastHold { end: End { lock, at, by, how, .. }, acquired, branch: recorded, author, written_in } = past;
    let names_item = |text: &str| ItemId::mentioned(text.as_bytes()).iter().any(|(id, _)| *id == state.id);
    let expired = at.min(lock.expires);
    let is_work = |commit: &Commit| {
        let is_during = acquired.is_some_and(|acquired| (acquired..=expired).contains(&commit.authored));
        !commit.message.starts_with(SUBJECT)
            && (names_item(&commit.message) || (is_during && author.as_ref() == Some(&commit.author)))
    };
    let mut branches = Vec::new();
    for branch in &snapshot.branches {
        let commits = branch.commits.iter().map(|id| snapshot.history.repo.commit(*id)).collect::<Result<Vec<_>>>()?;
        let is_named = recorded.as_ref() == Some(&branch.plain_name)
            || branch.name.contains(lock.holder.as_str())
            || branch.name.split('/').any(names_item);
        let has_lock = written_in.is_some_and(|commit| branch.commits.contains(&commit));
        // One author may have many worktrees at once, and each says which item it was made for.
        let has_work = made_for(&branch.plain_name)
            .map_or_else(|| commits.iter().any(|commit| is_work(commit)), |made| made == slug(&state.id));
        // A reviewer's hold begins after the last commit, and the branch is then an earlier holder's.
        let is_older = state.status.is_handed_in()
            && commits.first().is_some_and(|tip| Some(tip.committed) < acquired)
            && !branch.name.contains(lock.holder.as_str())
            && recorded.as_ref() != Some(&branch.plain_name);
        if (has_lock || ((is_named || has_work) && !is_older)) && !tips.contains(&branch.tip) {
            let work = commits.iter().filter(|commit| !commit.message.starts_with(SUBJECT)).take(MOST_COMMITS);
            let commits = work
                .map(|commit| format!("{} {}", short(commit.id), commit.message.lines().next().unwrap_or_default()))
                .collect();
            branches.push(LeftBranch { name: branch.name.clone(), commits });
            tips.push(branch.tip);
        }
    }
    let ending = match how {
        _ if !lock.is_live(at) => Ending::Expiry,
        How::Override { reason } => Ending::Override { by, reason },
        How::Handoff => Ending::Handoff,
        _ => Ending::Release,
    };
    Ok(EarlierHold { item: state.id.clone(), holder: lock.holder, expired, ending, branches })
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
