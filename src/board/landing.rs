//! What the trunk's history, beyond its files, says of an item's Status: that its work has landed, was reverted, or is
//! still awaited.

use std::rc::Rc;

use super::facts::{Facts, Place, Setting};
use super::{Branch, Row, View, status};
use crate::backlog::{ItemId, Status};
use crate::error::Result;
use crate::git::{Commit, Id, Repo};
use crate::history::{History, StatusEvent};
use crate::landing::{self, Awaited, Item, Landing, Question, Trunk};
use crate::ledger::{Finish, Outcome, Work};
use crate::lock::{Span, Time};

#[derive(Default)]
pub struct LandingFacts {
    landing: Landing,
    /// Every commit that closed the item, if it has a lock or may get one.
    pub closings: Vec<Rc<Commit>>,
    /// Whether the ledger's `done` waits for work, and whether a branch still has that.
    is_awaited: bool,
    has_branch: bool,
}

/// Where an item's work stands.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// Whether the trunk has the work, so that others can build on it.
    pub is_landed: bool,
    /// Whether it is `under-review` only until it lands.
    pub is_awaited: bool,
    pub question: Option<Question>,
    /// When a commit last closed it.
    pub closed_at: Option<Time>,
}

pub fn survey<'f>(
    history: &History,
    tip: Id,
    branches: &[Branch],
    facts: impl Iterator<Item = (&'f ItemId, &'f mut Facts)>,
) -> Result<()> {
    let mut facts = facts.filter(|(_, each)| !each.copies.trunk.is_empty() || each.record.is_some()).peekable();
    if facts.peek().is_none() {
        return Ok(());
    }
    let mut trunk = Trunk::read(history, tip)?;
    for (id, each) in facts {
        let placed = each.copies.trunk.first().map(Rc::as_ref);
        let item = Item { id: placed.map_or(id, |placed| &placed.entry.id), placed };
        let (mut arrivals, mut found) = (trunk.closed(item)?, LandingFacts::default());
        if let Some((finish, outcome)) = awaited(history.repo, each)? {
            let on_branch = on_branches(history, tip, finish, branches)?;
            let arrival = trunk.brought(item, finish, outcome.trunk, on_branch.as_deref())?;
            (found.is_awaited, found.has_branch) = (arrival.is_none(), on_branch.is_some());
            arrivals.extend(arrival);
        }
        each.landing = LandingFacts { landing: landing::decide(&arrivals), closings: trunk.closings(item)?, ..found };
    }
    Ok(())
}

/// The ledger's `done`, if it was said of work that the trunk lacked and the trunk has not set the item back since.
fn awaited<'f>(repo: &Repo, facts: &'f Facts) -> Result<Option<(&'f Finish, &'f Outcome)>> {
    let outcome = facts.record.as_ref().and_then(|record| record.outcome.as_ref());
    let Some((finish, outcome)) = outcome.and_then(|outcome| Some((outcome.finish.as_ref()?, outcome))) else {
        return Ok(None);
    };
    let is_kept = matches!(facts.trunk_status(), Some(Status::UnderReview | Status::Done))
        || status::standing(repo, facts)?.iter().any(|setting| setting.place == Place::Ledger);
    Ok((outcome.status == Status::UnderReview && is_kept).then_some((finish, outcome)))
}

/// The work with the review fixes that its branches have, or `None` if no branch has it.
fn on_branches(history: &History, trunk: Id, finish: &Finish, branches: &[Branch]) -> Result<Option<Vec<Work>>> {
    let (mut is_there, mut later) = (false, Vec::new());
    for branch in branches.iter().filter(|branch| !branch.is_gone) {
        let has_commits = finish.versions.iter().any(|work| branch.commits.contains(&work.tip));
        let is_named = finish.branch.as_deref() == Some(&branch.plain_name);
        // A branch of another name may be other work, stacked on this.
        let last = finish.versions.last().filter(|_| is_named);
        let continued = last.map(|last| landing::continuation(history, trunk, last, branch.tip)).transpose()?.flatten();
        is_there |= has_commits || continued.is_some();
        later.extend(continued);
    }
    Ok(is_there.then_some(later))
}

/// The item's Status, where that comes from, whether the trunk's file has yet to say so, and where its work stands.
/// `start` is the Status in that file.
pub fn weigh(repo: &Repo, view: &View, facts: &Facts, start: Status) -> Result<(Status, Place, bool, Progress)> {
    let found = &facts.landing;
    let (on_trunk, commit) = match &found.landing {
        Landing::Landed(commit) if start != Status::Rejected => (Status::Done, Some(commit)),
        Landing::Reverted(commit) if matches!(start, Status::Done | Status::UnderReview | Status::ToBeTested) => {
            (Status::Ready, Some(commit))
        }
        Landing::Reverted(commit) => (start.clone(), Some(commit)),
        _ => (start.clone(), None),
    };
    let mut standing = Vec::new();
    for setting in status::standing(repo, facts)? {
        let change = commit.map(|commit| as_change(commit, &start, &on_trunk));
        if change.map_or(Ok(true), |change| status::is_later(repo, setting, &change, None))? {
            standing.push(setting);
        }
    }
    let awaits_trunk = on_trunk != start
        || standing.iter().any(|setting| facts.trunk_status().is_none() || on_trunk != setting.status);
    let (status, place) = status::fold((on_trunk.clone(), Place::Trunk), &standing);
    let last = standing.iter().rfind(|setting| setting.place == place && setting.status == status).copied();
    let finish = facts.record.as_ref().and_then(|record| record.outcome.as_ref()?.finish.as_ref());
    let in_ledger = finish.filter(|_| standing.iter().any(|setting| setting.place == Place::Ledger));
    // `done` writes that word into the branch's file, where it comes true when the branch lands.
    let is_early = |setting: &Setting| setting.status == Status::Done && (setting.awaits_landing || found.is_awaited);
    let status = if last.is_some_and(is_early) { Status::UnderReview } else { status };
    let is_awaited = status == Status::UnderReview && (found.is_awaited || last.is_some_and(is_early));
    let is_said_to_be = status == Status::Done && in_ledger.is_some();
    let is_landed = (facts.trunk_status().is_some() || commit.is_some()) && on_trunk == Status::Done || is_said_to_be;
    let awaited = match finish.filter(|_| is_awaited && found.is_awaited) {
        Some(finish) => {
            let name = finish.branch.as_deref().unwrap_or("HEAD");
            Some(Awaited { since: finish.at, lost_branch: (!found.has_branch).then_some(name) })
        }
        None if is_awaited || (status == Status::Done && !is_landed) => {
            last.map(|setting| Awaited { since: setting.at, lost_branch: None })
        }
        None => None,
    };
    let question = awaited.and_then(|awaited| landing::question(&awaited, view.now));
    let times = found.closings.iter().map(|commit| commit.committed);
    let closed_at = times.filter(|at| *at < view.now + view.settings.max_ttl).max();
    Ok((status, place, awaits_trunk, Progress { is_landed, is_awaited, question, closed_at }))
}

/// A landing counts as the trunk's own change of the Status.
fn as_change(commit: &Commit, before: &Status, after: &Status) -> StatusEvent {
    let (id, before, after) = (ItemId::new(""), before.clone(), after.clone());
    StatusEvent {
        id,
        before,
        after,
        commit: commit.id,
        reopens: false,
        seen_trunk: None,
        commanded: None,
        is_synced: false,
    }
}

impl Row {
    /// The acquire time of a hold that begins now. It follows the commits that closed the item, which would end it.
    pub fn next_start(&self, now: Time) -> Time {
        self.progress.closed_at.map_or(now, |at| now.max(at + Span::from_seconds(1)))
    }
}
