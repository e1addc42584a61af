//! `next`: the best item that nobody is at work on.

use std::collections::BTreeMap;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::{Acquired, Freshness, Session, Terms, acquire, fetch};
use crate::backlog::{ItemId, Pace, Status};
use crate::board::{Board, ItemReport, Row, Scope};
use crate::error::{Error, Kind, Result};
use crate::text::{count, some_of};

/// How many races the `branch` protocol may lose in a row.
const MOST_RACES: u32 = 64;

/// Why an item that is not finished is not offered.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    LockCopy,
    SomeonesWork,
    KinHeld,
    HasOpenChildren,
    UnderRejected,
    WaitsForDeps,
    WaitsItsTurn,
    NeedsClarification,
    Faulty,
    NotOnBranch,
    NoPlaceForALock,
    AwaitsLanding,
    InQuestion,
    NotReady(String),
}

/// Where the lock would be written, which the item must be committed to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    Nothing,
    Head,
    Trunk,
}

pub fn next(session: &Session) -> Result<ItemReport> {
    let (view, _) = fetch::look(session, Freshness::Fetch)?;
    let board = session.board(&view, Scope::All)?;
    Ok(best(&board, Needs::Nothing)?.report(view.now))
}

pub fn acquire_next(session: &Session, terms: Terms) -> Result<Acquired> {
    let choose = |board: &Board, _: &_| {
        let needs = match (board.view.is_shared(), terms.worktree) {
            (_, true) => Needs::Trunk,
            (true, false) => Needs::Nothing,
            (false, false) => Needs::Head,
        };
        Ok(vec![best(board, needs)?.id.clone()])
    };
    let mut lost = 0;
    loop {
        match acquire::take(session, Scope::All, terms, &choose) {
            Err(error) if error.kind == Kind::Held && lost < MOST_RACES => {
                session.note("another branch took the same item; trying the next")
            }
            other => return other,
        }
        lost += 1;
        std::thread::sleep(Duration::from_millis(fastrand::u64(..400 * u64::from(lost.min(20)))));
    }
}

fn best<'b>(board: &'b Board, needs: Needs) -> Result<&'b Row> {
    let mut passed: BTreeMap<Reason, Vec<&ItemId>> = BTreeMap::new();
    let mut ready = Vec::new();
    let items = board.rows().filter_map(|row| Some((row, &row.current.as_ref()?.entry)));
    let open = items.clone().filter(|(row, _)| !row.status.is_closed());
    let parents: FxHashSet<&ItemId> = open.clone().flat_map(|(row, _)| board.family.ancestors(&row.id)).collect();
    let (behind, now) = (behind_others(board), board.view.now);
    for (row, entry) in open {
        let reason = if row.live(now).next().is_some() {
            Reason::LockCopy
        } else if row.progress.question.is_some() {
            Reason::InQuestion
        } else if row.progress.is_awaited {
            Reason::AwaitsLanding
        } else if !matches!(row.status, Status::Ready | Status::InProgress) {
            Reason::NotReady(row.status.as_str().to_owned())
        } else if row.is_someones_work() {
            Reason::SomeonesWork
        } else if parents.contains(&row.id) {
            Reason::HasOpenChildren
        } else if board
            .family
            .ancestors(&row.id)
            .filter_map(|id| board.get(id))
            .any(|above| above.status == Status::Rejected)
        {
            Reason::UnderRejected
        } else if !row.kin.is_empty() {
            Reason::KinHeld
        } else if !entry.deps.iter().all(|id| board.dependency(row, id).is_some_and(|dep| dep.progress.is_landed)) {
            Reason::WaitsForDeps
        } else if behind.contains(&row.id) {
            Reason::WaitsItsTurn
        } else if entry.needs_clarification {
            Reason::NeedsClarification
        } else if row.obstacle().is_some() {
            Reason::Faulty
        } else if (needs == Needs::Head && row.head.is_none()) || (needs == Needs::Trunk && row.trunk.is_none()) {
            Reason::NotOnBranch
        } else if needs != Needs::Nothing && !board.view.is_shared() && !entry.takes_lock {
            Reason::NoPlaceForALock
        } else {
            // Where there is no Priority, the file's order is the priority.
            let effort = entry.effort.filter(|_| entry.priority.is_some() || !entry.is_in_order);
            ready.push(((entry.priority.unwrap_or(u8::MAX), effort.unwrap_or(u8::MAX), &row.position, &row.id), row));
            continue;
        };
        passed.entry(reason).or_default().push(&row.id);
    }
    let lacks_place = passed.get(&Reason::NoPlaceForALock).and_then(|ids| board.get(ids.first()?));
    let nothing =
        || lacks_place.map_or_else(|| nothing_to_pick(board, &passed, items.count()), Row::no_place_for_a_lock);
    ready.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, row)| row).ok_or_else(nothing)
}

/// In a file that marks tasks `[P]`: those that wait for an earlier one. No task waits for those that it is part of.
fn behind_others<'b>(board: &'b Board) -> FxHashSet<&'b ItemId> {
    let paced = board.rows().filter_map(|row| Some((row.position.as_ref()?, row.current.as_ref()?.entry.pace, row)));
    let mut paced: Vec<_> = paced
        .filter(|(_, pace, row)| *pace != Pace::Free && !row.progress.is_landed && row.status != Status::Rejected)
        .collect();
    paced.sort_by_key(|(position, ..)| *position);
    let mut behind = FxHashSet::default();
    for file in paced.chunk_by(|one, next| one.0.0 == next.0.0) {
        let (mut all, mut unmarked) = (FxHashSet::default(), FxHashSet::default());
        for (_, pace, row) in file {
            let before: &FxHashSet<&ItemId> = if *pace == Pace::Parallel { &unmarked } else { &all };
            if before.len() > board.family.ancestors(&row.id).filter(|id| before.contains(id)).count() {
                behind.insert(&row.id);
            }
            all.insert(&row.id);
            unmarked.extend((*pace == Pace::Serial).then_some(&row.id));
        }
    }
    behind
}

fn nothing_to_pick(board: &Board, passed: &BTreeMap<Reason, Vec<&ItemId>>, items: usize) -> Error {
    let explain = |(reason, ids): (&Reason, &Vec<&ItemId>)| {
        let why = match reason {
            Reason::LockCopy => "held",
            Reason::SomeonesWork => "marked as in progress, with no lock",
            Reason::KinHeld => "above or below a task that is held",
            Reason::HasOpenChildren => "with open tasks under them",
            Reason::UnderRejected => "under a task that is rejected",
            Reason::WaitsItsTurn => "waiting for earlier tasks that are not done on the trunk",
            Reason::NoPlaceForALock => "with no Lock field",
            Reason::WaitsForDeps => "waiting for Deps that are not done on the trunk",
            Reason::NeedsClarification => "in need of clarification",
            Reason::Faulty => "with an unreadable Lock, or the ID or words of another (`backlock acquire` says which)",
            Reason::NotOnBranch => "not yet committed to the branch that the lock would go on",
            Reason::AwaitsLanding => "finished, and waiting to land",
            Reason::InQuestion => "finished, but not seen to land (`backlock status` says what to do)",
            Reason::NotReady(status) if status.is_empty() => "with no Status",
            Reason::NotReady(status) => status,
        };
        format!("\n  {} {why}: {}", ids.len(), some_of(ids, 5))
    };
    let why = match items {
        0 => board.unread().fold(" the backlog has no items".to_owned(), |said, unread| format!("{said}\n  {unread}")),
        _ if passed.is_empty() => format!(" all is done or rejected ({})", count(items, "item")),
        _ => passed.iter().map(explain).collect(),
    };
    Error::new(Kind::NothingToPick, format!("no item is ready and free:{why}")).hint(
        if board.sheets().next().is_none() {
            "Run `backlock init`, which finds your task files."
        } else {
            "See every item with `backlock status --all`."
        },
    )
}
