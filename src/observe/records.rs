//! Which item each of the ledger's records is for.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::naming::{Key, Marks, Naming, Source};
use super::pending;
use super::trunk::Trunk;
use crate::backlog::Item;
use crate::model::identity::{Followed, Name, Sought, spare};
use crate::model::record::{Outcome, Record};
use crate::values::{ItemId, Result, Status, Time};

pub struct FollowedRecord {
    pub record: Record,
    pub sought: Sought,
    pub item: Followed,
}

/// A record under the snapshot's ID for its item.
pub struct ItemRecord {
    pub record: Record,
    pub is_likeness: bool,
}

/// Whether the file has gone as far as the outcome, so that its history cannot matter unless work was reverted.
pub fn is_caught_up(outcome: &Outcome, in_file: &Status) -> bool {
    match outcome.finish {
        Some(_) => in_file.is_closed() && (!outcome.reopened || outcome.status == *in_file),
        None => outcome.status == *in_file,
    }
}

pub fn follow(trunk: &Trunk, record: Record, now: Time) -> Result<FollowedRecord> {
    let mut sought = match record.sought() {
        Sought::Named(name) => Sought::Named(name.rescoped(&trunk.history.settings.format)),
        by_id => by_id,
    };
    let needs_no_certainty = |item: &Item| {
        let is_ahead = record.status_outcome().is_some_and(|outcome| !is_caught_up(outcome, &item.unit().status));
        !is_ahead && (item.id.is_numbered() || record.lock.held().is_none())
    };
    if let Some((file, item)) = trunk.find(&sought).filter(|(_, item)| needs_no_certainty(item)) {
        return Ok(FollowedRecord { item: Followed::Listed(Name::in_file(&item, file)), record, sought });
    }
    let outcome = record.outcome.as_ref();
    let commit = record.anchor.as_ref().and_then(|anchor| anchor.trunk).or(outcome.and_then(|outcome| outcome.trunk));
    let times = [record.acquired, outcome.and_then(|outcome| outcome.at), record.ending.as_ref().map(|end| end.at)];
    let from = trunk.line.seen(commit, times.into_iter().flatten().min().unwrap_or(now))?.0;
    let item = match (trunk.follow(&sought, from)?, &sought) {
        (Followed::NotYet, Sought::Named(name)) => {
            sought = Sought::Named(pending::moved(trunk, name, from)?.unwrap_or(name.clone()));
            Followed::NotYet
        }
        (Followed::NotYet, Sought::Id(id)) => once_named(trunk, id).map_or(Followed::NotYet, Followed::Listed),
        (found, _) => found,
    };
    Ok(FollowedRecord { record, sought, item })
}

/// The item that went by its whole heading, by its file's path or by the start of its code, in a release that could not read its ID.
fn once_named(trunk: &Trunk, name: &ItemId) -> Option<Name> {
    if name.is_numbered() {
        let goes_on = |id: &&ItemId| id.local_part().is_some_and(|code| code.starts_with(&format!("{name}-")));
        return trunk.name_of(&Sought::Id(trunk.files.values().flat_map(|file| file.ids()).find(goes_on)?.clone()));
    }
    trunk.files.values().find_map(|file| {
        let former =
            |item: &Item| ItemId::new(&if item.is_file() { file.path.as_str().into() } else { item.heading_words() });
        file.items().find(|item| former(item) == *name).map(|item| Name::in_file(&item, file))
    })
}

/// Whether the record has a Status that only its own item may get.
fn has_result(record: &Record) -> bool {
    record.status_outcome().is_some_and(|outcome| {
        outcome.finish.is_some() || !matches!(outcome.status, Status::Ready | Status::InProgress)
    })
}

pub fn mark(naming: &Naming, records: &[FollowedRecord], marks: &mut Marks) {
    for FollowedRecord { record, sought, item } in records {
        if let Some(key) = naming.known_key(sought, item, Source::Records) {
            marks.locked.extend(record.lock.held().map(|_| key.clone()));
            marks.ahead.extend(has_result(record).then_some(key));
        }
    }
}

/// A record that has only a lock goes with a likeness, unless that item has a record already or the trunk has
/// `closed` its own. Of two records that are
/// certainly one item's, the one with the later lock is its own, and the other is left with no item.
pub fn place(
    naming: &Naming,
    mut records: Vec<FollowedRecord>,
    closed: &FxHashSet<Key>,
) -> BTreeMap<ItemId, ItemRecord> {
    records.sort_by_key(|each| !matches!(each.item, Followed::Listed(_)));
    let mut placed = BTreeMap::<ItemId, ItemRecord>::new();
    for FollowedRecord { mut record, sought, mut item } in records {
        let key = naming.known_key(&sought, &item, Source::Records);
        let (is_unknown, is_closed) = (key.is_none(), key.is_some_and(|key| closed.contains(&key)));
        if is_unknown && let Some(lost) = sought.name().and_then(|name| naming.trunk.unread(name)) {
            item = Followed::Lost(lost);
        }
        let likely = match (&item, sought.name()) {
            _ if record.lock.held().is_none() || has_result(&record) || is_closed => None,
            (Followed::Lost(lost), _) => lost.lookalike.as_ref().map(|name| Key::Listed(name.id.clone())),
            (Followed::NotYet, Some(name)) if is_unknown => naming.unlisted_like(name),
            _ => None,
        };
        let likely = likely.filter(|key| !placed.contains_key(&naming.id(key)));
        let is_likeness = likely.is_some();
        if is_likeness {
            record.outcome = None;
        }
        let id = naming.id(&likely.unwrap_or_else(|| naming.key(&sought, &item, Source::Records)));
        let weight = |each: &ItemRecord| {
            (
                each.record.lock.held().map(|lock| lock.expires),
                each.record.outcome.as_ref().and_then(|outcome| outcome.at),
            )
        };
        let mut new = ItemRecord { record, is_likeness };
        if let Some(other) = placed.get_mut(&id).filter(|other| weight(other) < weight(&new)) {
            std::mem::swap(other, &mut new);
        }
        placed.insert(spare(&id, |each| placed.contains_key(each)), new);
    }
    placed
}
