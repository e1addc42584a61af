//! Who is at work on an item: since when, on which branch, and when they were last heard of.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::model::{ItemState, Place};
use crate::observe::Snapshot;
use crate::reports::log::{Event, EventKind};
use crate::store::presence::Roster;
use crate::values::{Holder, Result, Span, Time};

#[derive(Debug, Serialize)]
pub struct Work {
    pub holder: Holder,
    /// `None` for a lock that is not committed.
    pub since: Option<Time>,
    pub branch: Option<String>,
    /// The holder's last heartbeat or lock command, or the last commit on that branch.
    pub last_seen: Option<Time>,
    /// Whether they sent heartbeats during this hold, and have since given no sign for `offline-after`.
    pub silent: bool,
}

impl Work {
    /// What follows the holder's name: `for 46h, on branch export, last seen 5m ago`.
    pub fn summary(&self, now: Time) -> String {
        let since = self.since.map_or("(not committed)".into(), |since| format!("for {}", age(since, now)));
        let branch = self.branch.as_ref().map(|branch| format!(", on branch {branch}")).unwrap_or_default();
        let seen = self.last_seen.map(|seen| format!(", last seen {} ago", age(seen, now))).unwrap_or_default();
        format!("{since}{branch}{seen}")
    }
}

/// Someone else's clock may be ahead.
pub fn age(then: Time, now: Time) -> Span {
    now - then.min(now)
}

/// The signs of life.
pub struct Signs<'b> {
    snapshot: &'b Snapshot<'b>,
    roster: Roster,
    commands: FxHashMap<&'b Holder, Time>,
    /// The holds that their holders did not begin themselves.
    handoffs: Vec<(&'b Holder, Time)>,
}

impl<'b> Signs<'b> {
    /// `events` are oldest first.
    pub fn read(snapshot: &'b Snapshot<'b>, events: &'b [Event]) -> Result<Self> {
        let roster = Roster::last_known(snapshot.history.repo, &snapshot.view.settings)?;
        let own = events.iter().filter(|event| !matches!(event.kind, EventKind::Handoff | EventKind::Collision));
        let commands = own.map(|event| (event.by.as_ref().unwrap_or(&event.holder), event.at)).collect();
        let handoffs = events.iter().filter(|event| event.kind == EventKind::Handoff);
        Ok(Signs { snapshot, roster, commands, handoffs: handoffs.map(|event| (&event.holder, event.at)).collect() })
    }

    pub fn work(&self, state: &ItemState) -> Result<Option<Work>> {
        let (snapshot, now) = (self.snapshot, self.snapshot.view.now);
        let Some(held) = state.live(now).next() else { return Ok(None) };
        let holder = held.lock.holder.clone();
        let since = if held.acquired.is_some() { held.acquired } else { snapshot.traced(held)?.0.acquired };
        let branch = match &held.place {
            Place::Branch(name) => plain_name(snapshot, name),
            Place::Ledger => state.record.as_ref().and_then(|record| record.branch.clone()),
            Place::Trunk | Place::WorkingTree => None,
        };
        let heartbeat = self.roster.last_heartbeat(&holder);
        let acquired = since.filter(|since| !self.handoffs.contains(&(&holder, *since)));
        let mut last_seen = acquired.max(heartbeat).max(self.commands.get(&holder).copied());
        // What is committed on the trunk may be anybody's.
        let is_own = branch != snapshot.view.trunk.as_ref().map(|trunk| trunk.branch.clone());
        for copy in snapshot.branches.iter().filter(|each| is_own && Some(&each.plain_name) == branch.as_ref()) {
            last_seen = last_seen.max(Some(snapshot.history.repo.commit(copy.tip)?.committed));
        }
        let patience = snapshot.view.settings.claims.offline_after;
        let was_beating = heartbeat.is_some_and(|beat| Some(beat + patience) >= since);
        let silent = was_beating && last_seen.is_some_and(|seen| now >= seen + patience);
        Ok(Some(Work { holder, since, branch, last_seen, silent }))
    }
}

/// A branch's name without that of its remote.
pub fn plain_name(snapshot: &Snapshot, name: &str) -> Option<String> {
    Some(snapshot.branches.iter().find(|branch| branch.name == name)?.plain_name.clone())
}
