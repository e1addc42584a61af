//! Which Status stands, and why. The trunk decides, unless a branch or the ledger has set one since the trunk last did.

use std::fmt;

use super::facts::{Context, Facts, Place, StatusWrite};
use super::trunk::{Cause, Effect, TrunkEvent};
use crate::values::{Id, Span, Status, Time, short};

/// How long finished work may stay off the trunk before somebody is asked.
const PATIENCE: Span = Span::minutes(7 * 24 * 60);
/// How long a branch may have no commit before its Status stops counting.
const BRANCH_LIFE: Span = Span::minutes(30 * 24 * 60);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatusReason {
    TrunkFile,
    Landed(Id),
    Closed(Id),
    Reverted(Id),
    /// Someone set it there, with no work to wait for.
    Said(Place),
    /// It is `under-review` until the work that was handed in there lands.
    Awaited(Place),
}

/// What only a person can settle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    BranchGone(String),
    Overdue(Time),
    /// The item is in no file any more, and something of it is left.
    Orphan,
}

pub struct Decision {
    pub status: Status,
    pub reason: StatusReason,
    /// When it got the Status, if a landing, a branch or the ledger gave it that.
    pub since: Option<Time>,
    /// Whether the trunk has the work, so that everybody can build on it.
    pub is_landed: bool,
    /// Whether the trunk's file has yet to catch up.
    pub awaits_trunk: bool,
    pub has_revert: bool,
    pub question: Option<Question>,
    /// The branches whose Status no longer counts, since they have long had no commit.
    pub stale: Vec<(Place, Status)>,
}

/// `in_file` is the Status in the trunk's file or, for an item that the trunk lacks, in the version that has it.
pub fn decide(facts: &Facts, in_file: &Status, context: &Context) -> Decision {
    let landing = standing_landing(facts);
    let (on_trunk, trunk_reason) = match landing.map(|event| (&event.effect, event.arrival.commit)) {
        _ if *in_file == Status::Rejected => (Status::Rejected, StatusReason::TrunkFile),
        Some((Effect::Lands, commit)) => (Status::Done, StatusReason::Landed(commit)),
        Some((Effect::Closes, commit)) => (Status::Done, StatusReason::Closed(commit)),
        Some((_, commit)) if in_file.is_handed_in() => (Status::Ready, StatusReason::Reverted(commit)),
        _ => (in_file.clone(), StatusReason::TrunkFile),
    };

    let is_overtaken = |write: &&StatusWrite| {
        // After a revert the file's word does not count, so a sync that repeats the write cannot take its place.
        let repeats_it = |event: &TrunkEvent| {
            matches!(&event.effect, Effect::Sets { after, cause: Cause::Sync, .. } if *after == write.status)
                && landing.is_some_and(|landing| landing.effect == Effect::Reverts)
        };
        let edits = facts.trunk_events.iter().filter(|event| !is_late(event, write, facts) && !repeats_it(event));
        edits.chain(landing).any(|event| !knew_of(write, event))
    };
    let is_stale = |write: &&StatusWrite| {
        !write.awaits_landing && write.last_commit.is_some_and(|last| context.now - last >= BRANCH_LIFE)
    };
    let (stale, mut writes): (Vec<_>, Vec<_>) =
        facts.writes.iter().filter(|write| !is_overtaken(write)).partition(is_stale);
    writes.sort_by_key(|write| (write.at, write.place == Place::Ledger, write.reopens));
    // Finished work is only undone by someone who knew that it was finished.
    let source = writes.iter().copied().fold(None, |source: Option<&StatusWrite>, write| {
        let status = source.map_or(&on_trunk, |source| &source.status);
        let counts = write.status != *status && (write.reopens || progress(&write.status) >= progress(status));
        if counts { Some(write) } else { source }
    });
    let status = source.map_or(&on_trunk, |source| &source.status);
    let last_said = source.and(writes.iter().rfind(|write| write.status == *status));

    let outcome = facts.record.as_ref().and_then(|record| record.outcome.as_ref());
    let in_ledger = writes.iter().any(|write| write.place == Place::Ledger);
    let handed_in =
        outcome.filter(|outcome| outcome.status == Status::UnderReview && (in_ledger || on_trunk == outcome.status));
    let handed_in = handed_in.and_then(|outcome| outcome.finish.as_ref()).zip(facts.unlanded.as_ref());
    // `done` may write that word into the branch's file, where it comes true when the branch lands.
    let is_awaited = match status {
        Status::Done => last_said.is_some_and(|write| write.awaits_landing || handed_in.is_some()),
        Status::UnderReview => handed_in.is_some(),
        _ => false,
    };
    let reason = match source.map(|write| write.place.clone()) {
        place if is_awaited => StatusReason::Awaited(place.unwrap_or(Place::Trunk)),
        Some(place) => StatusReason::Said(place),
        None => trunk_reason,
    };

    // Where a release writes the working file, the branch that has it may yet bring the work.
    let is_final = in_ledger
        && outcome.is_some_and(|said| said.status == Status::Done && (context.is_synced || said.finish.is_some()));
    let is_on_trunk = on_trunk == Status::Done && (facts.trunk_status().is_some() || landing.is_some());
    let is_landed = is_on_trunk || (is_final && *status == Status::Done);
    let overdue = |since: Time| (context.now - since >= PATIENCE).then_some(Question::Overdue(since));
    let question = match handed_in {
        Some((finish, work)) if is_awaited && work.has_branch => overdue(finish.at),
        Some((finish, _)) if is_awaited => Some(Question::BranchGone(finish.branch.clone().unwrap_or("HEAD".into()))),
        _ if *status == Status::Done && !is_landed => last_said.and_then(|write| overdue(write.at)),
        _ => None,
    };
    let has_revert = landings(facts).any(|event| event.effect == Effect::Reverts);
    Decision {
        awaits_trunk: on_trunk != *in_file
            || has_revert
            || writes.iter().any(|write| facts.trunk_status().is_none() || write.status != on_trunk),
        since: last_said.map(|write| write.at).or(landing.map(|event| event.arrival.at)),
        stale: stale
            .iter()
            .filter(|write| write.status != *status)
            .map(|write| (write.place.clone(), write.status.clone()))
            .collect(),
        status: if is_awaited { Status::UnderReview } else { status.clone() },
        reason,
        is_landed,
        has_revert,
        question,
    }
}

/// The landings and reverts after which nobody has chosen another Status on the trunk.
fn landings(facts: &Facts) -> impl Iterator<Item = &TrunkEvent> {
    let events = facts.trunk_events.iter();
    let stands = move |landing: &&TrunkEvent| !facts.trunk_events.iter().any(|later| overrules(later, landing));
    events.filter(|event| !matches!(event.effect, Effect::Sets { .. })).filter(stands)
}

/// The last one counts, but the revert of one fix does not undo another.
fn standing_landing(facts: &Facts) -> Option<&TrunkEvent> {
    landings(facts).max_by_key(|event| (event.effect != Effect::Reverts, event.position))
}

/// False for a Status that only came with the start or the end of an older hold, such as the `ready` of a release that
/// is merged after a `Closes`. Nor does it count that the files hear of a review once the work has landed.
fn overrules(later: &TrunkEvent, landing: &TrunkEvent) -> bool {
    let Effect::Sets { after, cause, .. } = &later.effect else { return false };
    later.position > landing.position
        && match (&landing.effect, cause) {
            (Effect::Reverts, Cause::Sync) => !after.is_handed_in(),
            (Effect::Reverts, _) | (_, Cause::Command { reopens: true, .. }) => true,
            (Effect::Lands, _) if *after == Status::UnderReview => false,
            (_, Cause::Command { .. }) => after.is_finished(),
            (_, Cause::BareLock(acquired)) => *acquired >= landing.arrival.at,
            // A file that catches up leaves the reason as it is.
            _ => *after != Status::Done,
        }
}

/// True if a trunk commit lowers the Status without having seen `write`, e.g. an old `ready` merged after `done`. So is
/// an older Status that a sync was already bringing. Landings are weighed apart.
fn is_late(event: &TrunkEvent, write: &StatusWrite, facts: &Facts) -> bool {
    let Effect::Sets { before, after, cause } = &event.effect else { return true };
    let undoes = |other: &StatusWrite| other.at > write.at && progress(&other.status) < progress(&write.status);
    if facts.writes.iter().any(|other| other.reopens && undoes(other)) {
        return false;
    }
    let is_replaced = write.place == Place::Ledger && write.replaced.contains(after);
    let is_unaware = match *cause {
        Cause::Command { at, reopens } => !reopens || at < write.at,
        Cause::BareLock(at) => !before.is_finished() || at < write.at,
        _ => *before == Status::Unset && write.awaits_landing,
    };
    let reached = if write.awaits_landing && !after.is_handed_in() { &Status::Done } else { &write.status };
    write.expected.contains(after)
        || (*cause == Cause::Sync && is_replaced)
        || (progress(after) < progress(reached) && (is_replaced || is_unaware))
}

/// Whether the write was made after the trunk's event.
fn knew_of(write: &StatusWrite, event: &TrunkEvent) -> bool {
    match &event.effect {
        _ if write.seen >= event.position => true,
        // When the trunk really set it is unknown, so the ledger's progress stands.
        Effect::Sets { after, cause: Cause::FirstCommit, .. } => {
            let is_progress = write.reopens || progress(&write.status) >= progress(after);
            write.at > event.arrival.at
                || write.replaced.contains(after)
                || (write.place == Place::Ledger && is_progress)
        }
        _ if write.is_seen_exact => false,
        // Within one second, finished work stays finished unless the trunk has had it and moved on.
        Effect::Sets { before, .. } if write.at == event.arrival.at => {
            write.status.is_finished() && !before.is_finished()
        }
        _ => write.at > event.arrival.at,
    }
}

fn progress(status: &Status) -> u8 {
    u8::from(status.is_finished()) + u8::from(status.is_closed())
}

impl StatusReason {
    pub fn place(&self) -> Place {
        match self {
            StatusReason::Said(place) | StatusReason::Awaited(place) => place.clone(),
            _ => Place::Trunk,
        }
    }
}

impl fmt::Display for StatusReason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            StatusReason::TrunkFile => out.write_str("the trunk's file says so"),
            StatusReason::Landed(commit) => write!(out, "its work landed in {}", short(*commit)),
            StatusReason::Closed(commit) => write!(out, "commit {} on the trunk closes it", short(*commit)),
            StatusReason::Reverted(commit) => write!(out, "its work was reverted in {}", short(*commit)),
            StatusReason::Said(place) => write!(out, "someone said so {}", place.located()),
            StatusReason::Awaited(_) => out.write_str("its work was handed in, and has yet to land"),
        }
    }
}
