//! What the trunk's history, beyond its files, says of an item's Status: that its work has landed, was reverted, or is
//! still awaited.

use std::rc::Rc;

use super::facts::{Facts, Place};
use super::history::{History, StatusEvent};
use super::landing::{self, Awaited, Effect, Item, Landing, Question, Trunk};
use super::{Branch, ItemState, View, status};
use crate::git::{Commit, Id, Repo};
use crate::store::ledger::{Finish, Outcome, Work};
use crate::store::settings::WriteBack;
use crate::values::{ItemId, Result, Span, Status, Time};

#[derive(Default)]
pub struct LandingFacts {
    landing: Landing,
    /// Every commit that closed the item, whatever came of it.
    pub closings: Vec<Rc<Commit>>,
    /// Whether the ledger's `done` waits for work, and whether a branch still has that.
    is_awaited: bool,
    has_branch: bool,
    /// Whether a revert stands, even one that later work outweighs.
    has_revert: bool,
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
    /// When it got its Status, if a landing, a branch or the ledger gave it that.
    pub since: Option<Time>,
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
        if let Some((finish, outcome)) = recorded_work(each) {
            let on_branch = on_branches(history, tip, finish, branches)?;
            let arrival = trunk.brought(item, finish, outcome.trunk, on_branch.as_deref())?;
            (found.is_awaited, found.has_branch) =
                (arrival.is_none() && is_still_wanted(history.repo, each)?, on_branch.is_some());
            arrivals.extend(arrival);
        }
        found.has_revert = arrivals.iter().any(|each| each.effect == Effect::Reverts && !each.is_overtaken);
        each.landing = LandingFacts { landing: landing::decide(&arrivals), closings: trunk.closings(item)?, ..found };
    }
    Ok(())
}

/// The ledger's `done`, if it was said of work that the trunk lacked.
fn recorded_work(facts: &Facts) -> Option<(&Finish, &Outcome)> {
    let outcome = facts.record.as_ref()?.outcome.as_ref().filter(|outcome| outcome.status == Status::UnderReview)?;
    Some((outcome.finish.as_ref()?, outcome))
}

/// Whether the trunk has not set the item back since that `done`.
fn is_still_wanted(repo: &Repo, facts: &Facts) -> Result<bool> {
    Ok(matches!(facts.trunk_status(), Some(Status::UnderReview | Status::Done))
        || status::standing(repo, facts)?.iter().any(|setting| setting.place == Place::Ledger))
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
        || found.has_revert
        || standing.iter().any(|setting| facts.trunk_status().is_none() || on_trunk != setting.status);
    let (status, place) = status::fold((on_trunk.clone(), Place::Trunk), &standing);
    let is_done_there = on_trunk == Status::Done && (facts.trunk_status().is_some() || commit.is_some());
    let source = standing.iter().rfind(|setting| place != Place::Trunk && setting.status == status).copied();
    let outcome = facts.record.as_ref().and_then(|record| record.outcome.as_ref());
    let finish = outcome.and_then(|outcome| outcome.finish.as_ref());
    let is_vouched_for = outcome.is_some_and(|outcome| outcome.status == Status::Done && finish.is_some())
        && standing.iter().any(|setting| setting.place == Place::Ledger);
    // Where only `sync` writes the files, no branch is on its way with the ledger's word.
    let is_final = view.settings.write_back == WriteBack::Sync && place == Place::Ledger;
    let is_landed = is_done_there || ((is_vouched_for || is_final) && status == Status::Done);
    // `done` writes that word into the branch's file, where it comes true when the branch lands.
    let is_early = status == Status::Done && source.is_some_and(|set| set.awaits_landing || found.is_awaited);
    let is_awaited = is_early || (status == Status::UnderReview && found.is_awaited);
    let awaited = match finish {
        Some(finish) if is_awaited && found.is_awaited => Some(found.awaited(finish)),
        _ if status == Status::Done && !is_landed => source.map(|set| Awaited { since: set.at, lost_branch: None }),
        _ => None,
    };
    let question = awaited.and_then(|awaited| landing::question(&awaited, view.now));
    let since = source.map(|set| set.at).or(commit.map(|commit| commit.committed));
    let progress = Progress { is_landed, is_awaited, question, closed_at: found.closed_at(view), since };
    Ok((if is_awaited { Status::UnderReview } else { status }, place, awaits_trunk, progress))
}

impl LandingFacts {
    fn awaited<'f>(&self, finish: &'f Finish) -> Awaited<'f> {
        let name = finish.branch.as_deref().unwrap_or("HEAD");
        Awaited { since: finish.at, lost_branch: (!self.has_branch).then_some(name) }
    }

    /// A commit that is dated later than any lock can last ends none.
    fn closed_at(&self, view: &View) -> Option<Time> {
        self.closings.iter().map(|commit| commit.committed).filter(|at| *at < view.now + view.settings.max_ttl).max()
    }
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

impl ItemState {
    /// The acquire time of a hold that begins now. It follows the commits that closed the item, which would end it.
    pub fn next_start(&self, now: Time) -> Time {
        self.progress.closed_at.map_or(now, |at| now.max(at + Span::from_seconds(1)))
    }
}
