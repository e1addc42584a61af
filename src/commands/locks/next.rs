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
const MOST_RACES: u64 = 64;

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
#[derive(PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
enum Passed {
    NotReady(Reason),
    #[display("not yet committed to the branch that the lock would go on")]
    NotOnBranch,
    #[display("with no Lock field")]
    NoPlaceForALock,
    #[display("of your own, for someone else to verify")]
    OwnWork,
    #[display("assigned to someone else")]
    Assigned,
    #[display("skipped")]
    Skipped,
    #[display("tried in this run")]
    Tried,
    #[display("left out by the filters")]
    Filtered,
}

pub fn next(session: &Session, filter: &Filter) -> Result<ItemReport> {
    offer(session, filter, Freshness::Fetch)
}

/// What `next` would offer from the last known state, with no fetch.
pub fn first_offer(session: &Session) -> Result<ItemReport> {
    offer(session, &Filter::default(), Freshness::Offline)
}

fn offer(session: &Session, filter: &Filter, freshness: Freshness) -> Result<ItemReport> {
    let (view, _) = fetch::look(session, freshness)?;
    let snapshot = session.snapshot(&view, Scope::All)?;
    snapshot.describe(best(session, &snapshot, filter, &[], None)?)
}

pub fn acquire_next(session: &Session, filter: &Filter, terms: Terms) -> Result<Acquired> {
    acquire_untried(session, filter, &[], terms)
}

/// `tried` are passed over like the filter's `skip`, but need not exist any more.
pub fn acquire_untried(session: &Session, filter: &Filter, tried: &[ItemId], terms: Terms) -> Result<Acquired> {
    let choose = |snapshot: &Snapshot, _: &_| Ok(vec![best(session, snapshot, filter, tried, Some(terms))?.id.clone()]);
    for lost in 1..=MOST_RACES {
        match acquire::take(session, Scope::All, terms, &choose) {
            Err(error) if error.kind == Kind::Held => {
                session.note("another branch took the same item; trying the next")
            }
            other => return other,
        }
        std::thread::sleep(Duration::from_millis(fastrand::u64(..400 * lost.min(20))));
    }
    acquire::take(session, Scope::All, terms, &choose)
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

/// `terms` are those of the lock, if one is to be taken. The item must then be committed where that would be written.
fn best<'b>(
    session: &Session,
    snapshot: &'b Snapshot,
    filter: &Filter,
    tried: &[ItemId],
    terms: Option<Terms>,
) -> Result<&'b ItemState> {
    let from_trunk = terms.is_some_and(|terms| terms.worktree);
    let is_in_file = terms.is_some_and(|terms| !terms.is_for_ledger(snapshot.view));
    let base = if from_trunk { Base::Trunk } else { Base::Checkout };
    let (readiness, you) = (snapshot.readiness(base), session.me.names(session.repo)?);
    let meanings = [filter.wanted(snapshot, false)?, filter.wanted(snapshot, true)?];
    acquire::warn_if_shallow(session);
    let skipped = snapshot.each_once(&filter.skip, Snapshot::named)?;
    let files = filter.file.as_deref().map(|typed| claims::pattern(session, typed)).transpose()?;
    let items = snapshot.items().filter_map(|state| Some((state, state.current.as_ref()?)));
    let wanted = &meanings[usize::from(items.clone().any(|(_, placed)| placed.entry.is_strict))];
    let (mut passed, mut ready) = (BTreeMap::<Passed, Vec<&ItemId>>::new(), Vec::new());
    for (state, placed) in items.filter(|(state, _)| !state.status.is_closed()) {
        let entry = &placed.entry;
        let is_in_other_file = files.as_ref().is_some_and(|files| !files.covers(&placed.file));
        let is_uncommitted = if from_trunk { state.trunk.is_none() } else { is_in_file && state.head.is_none() };
        let why = if is_in_other_file || !filter.has_fields(snapshot, state)? {
            Passed::Filtered
        } else if let Some(reason) = readiness.reason(state, &meanings[usize::from(entry.is_strict)]) {
            Passed::NotReady(reason)
        } else if !wanted.is_handed_in() && entry.is_assigned_to(&you) == Some(false) {
            Passed::Assigned
        } else if skipped.iter().any(|each| each.id == state.id) {
            Passed::Skipped
        } else if state.ids().any(|id| tried.contains(id)) {
            Passed::Tried
        } else if is_uncommitted {
            Passed::NotOnBranch
        } else if is_in_file && !entry.takes_lock {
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
    if let Some((_, state)) = given_up.into_iter().min_by_key(|(at, _)| *at) {
        return Ok(state);
    }
    Err(match passed.get(&Passed::NoPlaceForALock).and_then(|ids| snapshot.get(ids.first()?)) {
        Some(state) => state.no_place_for_a_lock(snapshot.view.is_shared()),
        None => nothing_to_pick(snapshot, wanted, &passed),
    })
}

fn nothing_to_pick(snapshot: &Snapshot, wanted: &Status, passed: &BTreeMap<Passed, Vec<&ItemId>>) -> Error {
    let why = match snapshot.items().filter(|state| state.current.is_some()).count() {
        0 => snapshot.unread().fold(" the backlog has no items".to_owned(), |said, file| format!("{said}\n  {file}")),
        items if passed.is_empty() => format!(" all is done or rejected ({})", count(items, "item")),
        _ => passed.iter().map(|(why, ids)| format!("\n  {} {why}: {}", ids.len(), some_of(ids, 5))).collect(),
    };
    let hint = match snapshot.backlog_files().next() {
        None => "Run `backlock init`, which finds your task files.",
        Some(_) => "See every item with `backlock status --all`.",
    };
    Error::new(Kind::NothingToPick, format!("no item is {wanted} and free:{why}")).hint(hint)
}
