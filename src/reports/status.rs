//! `status`: who holds what, and for how long.

use itertools::Itertools;
use serde::Serialize;

use super::conflicts::{self, Conflict};
use crate::commands::claims::Table;
use crate::commands::locks::reminders;
use crate::commands::{ClaimReport, Freshness, Session, fetch};
use crate::model::{ItemReport, ItemState, Question, StatusReason};
use crate::observe::{Scope, Snapshot};
use crate::store::settings::Protocol;
use crate::values::text::some_of;
use crate::values::{Holder, ItemId, Result, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// Items with a lock, live or expired.
    Locked,
    All,
}

impl Listing {
    /// In the order of their files.
    pub fn items<'b>(self, snapshot: &'b Snapshot) -> Vec<&'b ItemState> {
        let is_listed = |state: &&ItemState| {
            let is_locked = !state.locks.is_empty() && !snapshot.is_forgotten(state);
            is_locked || (self == Listing::All && state.current.is_some())
        };
        snapshot.items().filter(is_listed).sorted_by_key(|state| &state.position).collect()
    }
}

#[derive(Debug, Serialize)]
pub struct StatusReport {
    pub holder: Holder,
    pub protocol: Protocol,
    pub now: Time,
    /// Whether the remote was asked and answered, or there is none.
    pub fresh: bool,
    pub items: Vec<ItemReport>,
    pub claims: Vec<ClaimReport>,
    pub conflicts: Vec<Conflict>,
    pub questions: Vec<QuestionReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<LeftOut>,
}

/// How many of each a limit has cut from a report.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    pub items: usize,
    pub claims: usize,
    pub conflicts: usize,
    pub questions: usize,
}

impl StatusReport {
    /// With at most `limit` in each list. What the reader holds is the last to go, and closed items are the first.
    pub fn limited(mut self, limit: usize) -> Self {
        let is_anothers = |holder: &Holder| *holder != self.holder;
        let item_rank = |item: &ItemReport| {
            let live = item.lock.as_ref().filter(|lock| lock.live);
            (live.is_none_or(|lock| is_anothers(&lock.holder)), live.is_none(), item.status.is_closed())
        };
        let left_out = LeftOut {
            items: keep_first(&mut self.items, limit, item_rank),
            claims: keep_first(&mut self.claims, limit, |claim| is_anothers(&claim.holder)),
            conflicts: keep_first(&mut self.conflicts, limit, |_| ()),
            questions: keep_first(&mut self.questions, limit, |_| ()),
        };
        StatusReport { left_out: (left_out != LeftOut::default()).then_some(left_out), ..self }
    }
}

/// Keeps those that rank first, in the order that they had, and says how many went.
fn keep_first<T, R: Ord>(all: &mut Vec<T>, limit: usize, rank: impl Fn(&T) -> R) -> usize {
    let cut = all.len().saturating_sub(limit);
    let first = all.drain(..).enumerate().sorted_by_key(|(_, each)| rank(each)).take(limit);
    all.extend(first.sorted_by_key(|(index, _)| *index).map(|(_, each)| each));
    cut
}

/// What only a person can settle, with a `set`.
#[derive(Debug, Serialize)]
pub struct QuestionReport {
    pub item: ItemId,
    pub kind: &'static str,
    pub message: String,
    pub hint: String,
}

pub fn status(session: &Session, listing: Listing, freshness: Freshness) -> Result<StatusReport> {
    let (view, fresh) = fetch::look(session, freshness)?;
    status_of(session, &session.snapshot(&view, Scope::All)?, listing, fresh)
}

/// `snapshot` has all items.
pub fn status_of(session: &Session, snapshot: &Snapshot, listing: Listing, fresh: bool) -> Result<StatusReport> {
    let (view, table) = (snapshot.view, Table::load(session.repo, snapshot.view)?);
    reminders::forget_ended(session, snapshot);
    snapshot.unread().for_each(|unread| session.warn(unread.to_string()));
    snapshot.items().for_each(|state| warn_about(session, state, view.now));
    snapshot.items().try_for_each(|state| warn_of_lost_order(session, snapshot, state))?;
    for holder in session.me.names(session.repo)? {
        snapshot.losses(&holder)?.into_iter().for_each(|(_, loss)| session.warn(loss.error.message));
        for claim in table.claims.all.iter().filter(|claim| claim.lock.holder == holder) {
            table.loss(claim)?.into_iter().for_each(|loss| session.warn(loss.message));
        }
    }
    if let Some(line) = table.claims.unreadable.first() {
        session.warn(format!("a line of the ledger's `claims` file is not a claim, and does not count: {line:.200}"));
    }
    Ok(StatusReport {
        holder: session.me.holder.clone(),
        protocol: view.settings.protocol,
        now: view.now,
        fresh: fresh || view.remote.is_none(),
        items: listing.items(snapshot).into_iter().map(|state| state.report(view.now)).collect(),
        claims: table.standing()?.into_iter().map(ClaimReport::from).collect(),
        conflicts: conflicts::conflicts(session, &table)?,
        questions: snapshot.items().filter_map(|state| question(state, view.now)).collect(),
        left_out: None,
    })
}

fn warn_of_lost_order(session: &Session, snapshot: &Snapshot, state: &ItemState) -> Result<()> {
    let first = state.locks.first().and_then(|held| held.acquired);
    for held in state.live(snapshot.view.now).skip(1) {
        let Some((commit, file, id)) = &held.found_at else { continue };
        let Some(trace) = snapshot.history.trace(*commit, id, file)? else { continue };
        if snapshot.history.earliest_acquire(&trace)?.is_some_and(|earliest| Some(earliest) <= first) {
            session.warn(format!(
                "{} may have acquired {} first: a squash dropped the time. Agree who keeps it; a merge will stop there.",
                held.lock.holder, state.id
            ));
        }
    }
    Ok(())
}

fn question(state: &ItemState, now: Time) -> Option<QuestionReport> {
    let (id, typed) = (&state.id, state.id.typed());
    let (kind, message) = match state.question.as_ref()? {
        Question::Orphan => return orphan(state, now),
        _ if state.live(now).next().is_some() => return None,
        Question::BranchGone(name) => (
            "branch-gone",
            format!(
                "{id} was finished on the branch {name}, which is deleted or not pushed yet, and the trunk does not show that work"
            ),
        ),
        Question::Overdue(since) => ("overdue", format!("{id} was finished at {since}, and the trunk still lacks it")),
    };
    let hint =
        format!("If it has landed, run `backlock set {typed} --status done`. If it never will, set it to `ready`.");
    Some(QuestionReport { item: id.clone(), kind, message, hint })
}

fn orphan(state: &ItemState, now: Time) -> Option<QuestionReport> {
    let (missing, record) = (state.missing.as_ref()?, state.record.as_ref());
    let holds = state.live(now).next().map(|held| format!("{} holds it", held.lock.holder));
    let last_holder = record.and_then(|record| Some(&record.ending.as_ref()?.lock.holder));
    let branch =
        record.and_then(|record| record.finish().map_or(record.branch.as_ref(), |finish| finish.branch.as_ref()));
    let facts = [
        matches!(state.reason, StatusReason::Reverted(_)).then(|| "its work was reverted".to_owned()),
        (state.status != missing.last.status).then(|| format!("it is {}", state.status)),
        holds.or(last_holder.map(|last| format!("{last} held it"))),
        branch.or(state.elsewhere.as_ref().map(|(_, branch)| branch)).map(|branch| format!("its branch is {branch}")),
        (!missing.unwritten.is_empty()).then(|| format!("this waits to be written: {}", missing.unwritten.join(" | "))),
        (!missing.replacements.is_empty()).then(|| format!("in its place: {}", some_of(&missing.replacements, 5))),
    ];
    let facts = facts.into_iter().flatten().join("; ");
    let message =
        format!("{} ({}) is not in {} any more, but {facts}", state.id, state.title(), missing.last.name.file);
    let give = "Give the tasks in its place their Status with `backlock set`, or `backlock done ID --branch NAME`. ";
    let hint = format!(
        "{}To drop what is left of it, run `backlock set {} --status rejected`.",
        if missing.replacements.is_empty() { "" } else { give },
        state.id.typed()
    );
    Some(QuestionReport { item: state.id.clone(), kind: "orphan", message, hint })
}

fn warn_about(session: &Session, state: &ItemState, now: Time) {
    state.fault().into_iter().for_each(|error| session.warn(error.message));
    if let Some(held) = state.live(now).next()
        && state.placed().is_none()
    {
        session.warn(format!(
            "{} has a lock on {}, but no item here is that one: it is not pushed yet, or was removed or changed past \
             recognition",
            held.lock.holder, state.id
        ));
    }
    if let Some(all) = rivals(state, now) {
        session.warn(format!("{} is locked more than once: by {all}. The first of these stands.", state.id));
    }
}

/// Who holds it and where, if there are several.
pub fn rivals(state: &ItemState, now: Time) -> Option<String> {
    let mut all = state.live(now).map(|held| format!("{} {}", held.lock.holder, held.place.located()));
    (state.live(now).count() > 1).then(|| all.join(", and by "))
}
