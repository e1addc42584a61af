//! What will not sort itself out, and so needs a person. Pure.

use derive_more::Display;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::Card;
use super::work::age;
use crate::model::ItemState;
use crate::model::record::Tries;
use crate::observe::Snapshot;
use crate::reports::log::{Event, EventKind, Trails};
use crate::reports::status::{StatusReport, rivals};
use crate::values::{ItemId, Status, Time};

#[derive(Debug, Serialize)]
pub struct Attention {
    pub kind: Kind,
    /// An item's ID or, for a conflict, a path.
    pub item: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// The most pressing first.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[display(rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Collision,
    Duplicate,
    Conflict,
    Orphan,
    Blocked,
    Stuck,
    Failed,
    Silent,
    Unlanded,
    Expired,
    Question,
    Fault,
}

pub fn list<'a>(
    snapshot: &Snapshot,
    items: impl Iterator<Item = (&'a ItemState, &'a Card)>,
    status: &StatusReport,
    trails: &Trails,
) -> Vec<Attention> {
    let (now, lately, mut all) = (snapshot.view.now, recent_collisions(snapshot, trails), Vec::new());
    let mut add = |kind, item: &str, message, hint| all.push(Attention { kind, item: item.into(), message, hint });
    let (closed, open): (Vec<_>, Vec<_>) = items.partition(|(state, _)| state.status.is_closed());
    for (state, _) in closed.into_iter().filter(|(state, _)| state.is_landed) {
        for held in state.live(now) {
            let message = format!("it is done, as {}, but {} is still at work on it", state.reason, held.lock.holder);
            let hint = format!("Tell them: `backlock say TEXT --to {}`.", state.id.typed());
            add(Kind::Duplicate, state.id.as_str(), message, Some(hint));
        }
    }
    let circular = in_circles(open.iter().map(|(state, card)| (&state.id, card.waits_for.as_slice())).collect());
    for (state, card) in open {
        let stuck = snapshot.stuck(state).ok().flatten().map(|failure| failure.reason.clone());
        let is_idle = state.live(now).next().is_none();
        let is_unclear = state.placed().is_some_and(|placed| placed.entry.needs_clarification);
        let contested = rivals(state, now).map(|all| format!("held at once by {all}; the first of these stands"));
        let found = [
            (Kind::Failed, if is_idle { failed(state) } else { None }),
            (Kind::Stuck, if is_idle { stuck } else { None }),
            (Kind::Collision, contested.or_else(|| Some(collided(lately.get(&state.id)?, now)))),
            (Kind::Blocked, blocked(card, now)),
            (Kind::Silent, silent(card, now)),
            (Kind::Expired, expired(state, now)),
            (Kind::Question, is_unclear.then(|| "it is marked as in need of clarification".into())),
            (Kind::Fault, never_ready(snapshot, card, circular.contains(&state.id))),
        ];
        for (kind, message) in found.into_iter().filter_map(|(kind, message)| Some((kind, message?))) {
            add(kind, state.id.as_str(), message, None);
        }
        if let Some(fault) = state.fault() {
            add(Kind::Fault, state.id.as_str(), fault.message, fault.hint);
        }
    }
    for question in &status.questions {
        let kind = if question.kind == "orphan" { Kind::Orphan } else { Kind::Unlanded };
        add(kind, question.item.as_str(), question.message.clone(), Some(question.hint.clone()));
    }
    for conflict in &status.conflicts {
        add(Kind::Conflict, conflict.path.as_str(), conflict.message.clone(), None);
    }
    all.sort_by_key(|each| each.kind);
    all
}

/// Each item's last collision within `max-ttl`. A race that one side backed out of has cost nobody any work.
fn recent_collisions<'t>(snapshot: &Snapshot, trails: &'t Trails) -> FxHashMap<ItemId, &'t Event> {
    let is_recent = |event: &&Event| snapshot.view.now - event.at <= snapshot.view.settings.max_ttl;
    let was_granted = |event: &&Event| {
        trails.holds.iter().any(|hold| (&hold.item, &hold.holder, hold.from) == (&event.item, &event.holder, event.at))
    };
    let collisions = trails.events.iter().filter(|event| event.kind == EventKind::Collision);
    collisions.filter(is_recent).filter(was_granted).map(|event| (ItemId::new(&event.item), event)).collect()
}

fn collided(event: &Event, now: Time) -> String {
    let first = event.other.as_ref().map_or("someone else", |other| other.as_str());
    format!("{} took it {} ago while {first} held it; work may have been done twice", event.holder, age(event.at, now))
}

fn blocked(card: &Card, now: Time) -> Option<String> {
    (card.item.status == Status::Blocked).then(|| {
        let since = card.status_age(now).map(|age| format!(" (for {age})")).unwrap_or_default();
        format!("{}{since}", card.blocker.as_deref().unwrap_or("no blocker was given"))
    })
}

/// Work that has been handed in since is past its failed tries, or else it is stuck.
fn failed(state: &ItemState) -> Option<String> {
    let tries = &state.record.as_ref()?.tries;
    let failures = if state.status == Status::Blocked { &tries.failures } else { tries.counted() };
    (!state.status.is_handed_in()).then(|| Tries::summary(failures)).flatten()
}

fn silent(card: &Card, now: Time) -> Option<String> {
    let work = card.work.as_ref().filter(|work| work.silent)?;
    let (quiet, left) = (age(work.last_seen?, now), card.item.lock.as_ref()?.expires - now);
    Some(format!("{} has been silent for {quiet}, and holds it for another {left}", work.holder))
}

fn expired(state: &ItemState, now: Time) -> Option<String> {
    let lock = &state.locks.first().filter(|held| !held.lock.is_live(now))?.lock;
    Some(format!("{}'s lock expired {} ago, and was never released", lock.holder, now - lock.expires))
}

fn never_ready(snapshot: &Snapshot, card: &Card, is_circular: bool) -> Option<String> {
    let hopeless = card.waits_for.iter().find_map(|id| match snapshot.get(id) {
        None => Some(format!("it waits for {id}, which does not exist")),
        Some(needed) => (needed.status == Status::Rejected).then(|| format!("it waits for {id}, which is rejected")),
    });
    hopeless.or_else(|| is_circular.then(|| "it waits for items that wait for each other".to_owned()))
}

/// What is left once every item that can get its turn has had it.
fn in_circles<'a>(waiting: FxHashMap<&'a ItemId, &'a [ItemId]>) -> FxHashSet<&'a ItemId> {
    let (mut behind, mut left) = (FxHashMap::<&ItemId, Vec<&ItemId>>::default(), FxHashMap::default());
    for (id, needed) in &waiting {
        for each in needed.iter().filter(|each| waiting.contains_key(each)) {
            behind.entry(each).or_default().push(*id);
            *left.entry(*id).or_insert(0_usize) += 1;
        }
    }
    let mut free: Vec<&ItemId> = waiting.keys().copied().filter(|id| !left.contains_key(id)).collect();
    while let Some(id) = free.pop() {
        for next in behind.remove(id).unwrap_or_default() {
            let count = left.entry(next).and_modify(|count| *count -= 1).or_default();
            free.extend((*count == 0).then_some(next));
        }
    }
    left.into_iter().filter_map(|(id, count)| (count > 0).then_some(id)).collect()
}
