//! `next`: the best item that nobody is at work on.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use super::acquire;
use crate::backlog::{Field, Vocabulary};
use crate::commands::{Acquired, Freshness, Session, Terms, claims, fetch};
use crate::model::{Base, ItemReport, ItemState, Reason};
use crate::observe::{Scope, Snapshot};
use crate::store::identity;
use crate::values::text::{count, some_of};
use crate::values::{Error, ItemId, Kind, Result, Status};

/// How many races the `branch` protocol may lose in an item.
const MOST_RACES: u32 = 64;

/// Which items `next` may offer, as the user typed it.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub skip: Vec<ItemId>,
    /// In place of `ready`.
    pub status: Option<String>,
    /// All must hold.
    pub conditions: Vec<Condition>,
    /// A pattern for the item's file.
    pub file: Option<String>,
}

/// `FIELD=VALUE`
#[derive(Clone, Debug)]
pub struct Condition {
    name: String,
    value: String,
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, value) = text.split_once('=').map_or(("", ""), |(name, value)| (name.trim(), value));
        match Field::named(name.as_bytes()) {
            _ if name.is_empty() => Err(Error::usage("write it as FIELD=VALUE, such as Priority=P1")),
            Some(Field::Status) => Err(Error::usage("the Status has a filter of its own, `status`")),
            Some(Field::Lock) => Err(Error::usage("only items with no live Lock are offered")),
            _ => Ok(Condition { name: name.into(), value: value.into() }),
        }
    }
}

/// Why an item that is not closed is not offered.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Passed {
    NotReady(Reason),
    NotOnBranch,
    NoPlaceForALock,
    OwnWork,
    Assigned,
    Skipped,
    Tried,
    Filtered,
}

/// Where the lock would be written, which the item must be committed to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    Nothing,
    Trunk,
    /// With a place for the lock in its file.
    FieldOnHead,
    FieldOnTrunk,
}

pub fn next(session: &Session, filter: &Filter) -> Result<ItemReport> {
    let (view, _) = fetch::look(session, Freshness::Fetch)?;
    let snapshot = session.snapshot(&view, Scope::All)?;
    snapshot.describe(best(session, &snapshot, filter, &[], Needs::Nothing)?)
}

/// What `next` would offer from the last known state, with no fetch.
pub fn first_offer(session: &Session) -> Result<ItemReport> {
    let (view, _) = fetch::look(session, Freshness::Offline)?;
    let snapshot = session.snapshot(&view, Scope::All)?;
    snapshot.describe(best(session, &snapshot, &Filter::default(), &[], Needs::Nothing)?)
}

pub fn acquire_next(session: &Session, filter: &Filter, terms: Terms) -> Result<Acquired> {
    acquire_untried(session, filter, &[], terms)
}

/// `tried` are passed over like the filter's `skip`, but need not exist any more.
pub fn acquire_untried(session: &Session, filter: &Filter, tried: &[ItemId], terms: Terms) -> Result<Acquired> {
    let choose = |snapshot: &Snapshot, _: &_| {
        let needs = match (terms.is_for_ledger(snapshot.view), terms.worktree) {
            (true, false) => Needs::Nothing,
            (true, true) => Needs::Trunk,
            (false, false) => Needs::FieldOnHead,
            (false, true) => Needs::FieldOnTrunk,
        };
        Ok(vec![best(session, snapshot, filter, tried, needs)?.id.clone()])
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

impl Filter {
    /// A word such as `To Do` means what it does in the item's own file.
    fn wanted(&self, snapshot: &Snapshot, is_strict: bool) -> Result<Status> {
        let words = Vocabulary { format: &snapshot.view.settings.format, is_strict };
        match self.status.as_deref().map_or(Status::Ready, |typed| words.status(typed)) {
            status if status.is_closed() => Err(Error::usage(format!("an item that is {status} is never offered"))
                .hint("To take one up again on purpose: `backlock acquire ID --reopen`.")),
            status => Ok(status),
        }
    }

    /// Whether the item is among those asked for, whatever its Status.
    pub fn admits(&self, session: &Session, snapshot: &Snapshot, state: &ItemState) -> Result<bool> {
        let files = self.file.as_deref().map(|typed| claims::pattern(session, typed)).transpose()?;
        Ok(files.is_none_or(|files| state.placed().is_some_and(|placed| files.covers(&placed.file)))
            && snapshot.each_once(&self.skip, Snapshot::named)?.iter().all(|each| each.id != state.id)
            && self.has_fields(snapshot, state)?)
    }

    fn has_fields(&self, snapshot: &Snapshot, state: &ItemState) -> Result<bool> {
        if self.conditions.is_empty() {
            return Ok(true);
        }
        let all = snapshot.with_content(state, |item, content| {
            self.conditions.iter().all(|each| content.has(item, &each.name, &each.value))
        });
        Ok(all? == Some(true))
    }
}

fn best<'b>(
    session: &Session,
    snapshot: &'b Snapshot,
    filter: &Filter,
    tried: &[ItemId],
    needs: Needs,
) -> Result<&'b ItemState> {
    let base = if matches!(needs, Needs::Trunk | Needs::FieldOnTrunk) { Base::Trunk } else { Base::Checkout };
    let (readiness, you) = (snapshot.readiness(base), session.me.names(session.repo)?);
    let meanings = [filter.wanted(snapshot, false)?, filter.wanted(snapshot, true)?];
    acquire::warn_if_shallow(session);
    let skipped = snapshot.each_once(&filter.skip, Snapshot::named)?;
    let files = filter.file.as_deref().map(|typed| claims::pattern(session, typed)).transpose()?;
    let items = snapshot.items().filter_map(|state| Some((state, state.current.as_ref()?)));
    let wanted = &meanings[usize::from(items.clone().any(|(_, placed)| placed.entry.is_strict))];
    let (mut passed, mut ready) = (BTreeMap::<Passed, Vec<&ItemId>>::new(), Vec::new());
    for (state, placed) in items.clone().filter(|(state, _)| !state.status.is_closed()) {
        let entry = &placed.entry;
        let why = if files.as_ref().is_some_and(|files| !files.covers(&placed.file))
            || !filter.has_fields(snapshot, state)?
        {
            Passed::Filtered
        } else if let Some(reason) = readiness.reason(state, &meanings[usize::from(entry.is_strict)]) {
            Passed::NotReady(reason)
        } else if !wanted.is_handed_in() && entry.is_assigned_to(&you) == Some(false) {
            Passed::Assigned
        } else if skipped.iter().any(|each| each.id == state.id) {
            Passed::Skipped
        } else if state.ids().any(|id| tried.contains(id)) {
            Passed::Tried
        } else if (needs == Needs::FieldOnHead && state.head.is_none())
            || (matches!(needs, Needs::Trunk | Needs::FieldOnTrunk) && state.trunk.is_none())
        {
            Passed::NotOnBranch
        } else if matches!(needs, Needs::FieldOnHead | Needs::FieldOnTrunk) && !entry.takes_lock {
            Passed::NoPlaceForALock
        } else {
            ready.push(state);
            continue;
        };
        passed.entry(why).or_default().push(&state.id);
    }
    let is_yours =
        |state: &ItemState| state.placed().and_then(|placed| placed.entry.is_assigned_to(&you)) == Some(true);
    ready.sort_by_cached_key(|state| (!is_yours(state), state.rank()));
    // These questions read history, so they are asked only until an item is found.
    let mut given_up = Vec::new();
    // What failed in a worktree that was made from here would likely fail in the next.
    let offspring = if session.me.is_given() { Vec::new() } else { identity::offspring(session.repo)? };
    let have_tried = [you.clone(), offspring].concat();
    for state in ready {
        if wanted.is_handed_in() && snapshot.handed_in_by(state)?.is_some_and(|holder| you.contains(&holder)) {
            passed.entry(Passed::OwnWork).or_default().push(&state.id);
        } else if let Some(at) = snapshot.given_up_at(state, &have_tried)? {
            given_up.push((at, state));
        } else {
            return Ok(state);
        }
    }
    let lacks_place = passed.get(&Passed::NoPlaceForALock).and_then(|ids| snapshot.get(ids.first()?));
    let nothing = || {
        lacks_place.map_or_else(
            || nothing_to_pick(snapshot, wanted, &passed, items.count()),
            |state| state.no_place_for_a_lock(snapshot.view.is_shared()),
        )
    };
    given_up.into_iter().min_by_key(|(at, _)| *at).map(|(_, state)| state).ok_or_else(nothing)
}

fn nothing_to_pick(
    snapshot: &Snapshot,
    wanted: &Status,
    passed: &BTreeMap<Passed, Vec<&ItemId>>,
    items: usize,
) -> Error {
    let explain = |(why, ids): (&Passed, &Vec<&ItemId>)| {
        let why = match why {
            Passed::NotReady(reason) => &reason.to_string(),
            Passed::NotOnBranch => "not yet committed to the branch that the lock would go on",
            Passed::NoPlaceForALock => "with no Lock field",
            Passed::OwnWork => "of your own, for someone else to verify",
            Passed::Assigned => "assigned to someone else",
            Passed::Tried => "tried in this run",
            Passed::Skipped => "skipped",
            Passed::Filtered => "left out by the filters",
        };
        format!("\n  {} {why}: {}", ids.len(), some_of(ids, 5))
    };
    let why = match items {
        0 => {
            snapshot.unread().fold(" the backlog has no items".to_owned(), |said, unread| format!("{said}\n  {unread}"))
        }
        _ if passed.is_empty() => format!(" all is done or rejected ({})", count(items, "item")),
        _ => passed.iter().map(explain).collect(),
    };
    Error::new(Kind::NothingToPick, format!("no item is {wanted} and free:{why}")).hint(
        if snapshot.backlog_files().next().is_none() {
            "Run `backlock init`, which finds your task files."
        } else {
            "See every item with `backlock status --all`."
        },
    )
}
