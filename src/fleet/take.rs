//! Finding work for a worker, and taking it: the next item that is ready, or one whose work did not land.

use std::fs::File;

use super::failures::Try;
use super::job::Assignment;
use super::shared::Shared;
use crate::commands::job_worktrees::{self, Found};
use crate::commands::locks::acquire;
use crate::commands::locks::next::acquire_untried;
use crate::commands::locks::worktree::Worktree;
use crate::commands::{Acquired, Session, Terms};
use crate::land::queue::{Queue, Standing};
use crate::model::hand_in::made_for;
use crate::model::record::Failure;
use crate::model::{Base, ItemReport};
use crate::observe::{Scope, Snapshot};
use crate::store::identity::{Identity, Source};
use crate::values::{Error, ItemId, Kind, Result, Span, Status};

/// How long work that did not land is left to the machine that has its worktree.
const HEAD_START: Span = Span::minutes(2);

/// Work that did not land, and that this run may take up.
pub struct Setback {
    pub failed: Try,
    record: ItemId,
    failure: Failure,
    /// The worktree where the work was made, if this clone has that. It stays occupied for as long as this lasts.
    made_in: Option<(Worktree, File)>,
}

#[derive(Default)]
pub struct Survey {
    pub has_work_to_land: bool,
    /// The first in the queue.
    pub setback: Option<Setback>,
    /// The tries that did not land, and were their items' last.
    pub last_tries: Vec<Try>,
    /// What one of the run's items waits for and someone is at work on, in words.
    pub expected: Option<String>,
}

pub fn survey(shared: &Shared, session: &Session, snapshot: &Snapshot, reworked: &[Try]) -> Result<Survey> {
    let (now, readiness) = (snapshot.view.now, snapshot.readiness(Base::Trunk));
    let (request, queue) = (shared.request, Queue::of(snapshot)?);
    let works = queue.works();
    let mut survey = Survey { has_work_to_land: works.iter().any(|work| !work.is_stuck), ..Survey::default() };
    let mut in_rework = Vec::new();
    for work in works.iter().filter(|work| work.is_stuck) {
        let state = snapshot.known(&work.id)?;
        let (Some(failure), Some(record)) = (snapshot.stuck(state)?, &state.record) else { continue };
        // What a person has handed in is for that person to mend.
        let is_agents = record.finish().and_then(|finish| made_for(finish.branch.as_deref()?)).is_some();
        let (is_due, made_in) = match job_worktrees::with_work(session.repo, state, work.tip)? {
            Found::Free(worktree, occupied) => (true, Some((worktree, occupied))),
            Found::InUse => (false, None),
            Found::Nothing if is_agents => (failure.at <= shared.began || now - failure.at >= HEAD_START, None),
            Found::Nothing => continue,
        };
        let failures = &record.tries.failures;
        let failed = (work.id.clone(), failures.iter().position(|each| each == failure).unwrap_or_default());
        if !is_due {
            in_rework.push(&work.id);
        } else if !request.filter.admits(session, snapshot, state)? || reworked.contains(&failed) {
            continue;
        } else if failures.len() >= request.attempts.get().into() {
            survey.last_tries.push(failed);
        } else {
            let (record, failure) = (record.id.clone(), failure.clone());
            survey.setback.get_or_insert(Setback { failed, record, failure, made_in });
        }
    }
    let coming = |id: &ItemId| match snapshot.get(id)?.live(now).next() {
        Some(held) => Some(format!("{id}, which {} holds", held.lock.holder)),
        None if in_rework.contains(&id) => Some(format!("{id}, which has to be reworked")),
        None => match queue.standing(snapshot.get(id)?) {
            Standing::BehindHeld(reason) => Some(format!("{id}, since {reason}")),
            _ => None,
        },
    };
    for state in snapshot.items().filter(|state| state.status == Status::Ready && state.trunk.is_some()) {
        if state.live(now).next().is_none()
            && let Some(expected) = readiness.waits_for(state).iter().find_map(coming)
            && request.filter.admits(session, snapshot, state)?
        {
            return Ok(Survey { expected: Some(expected), ..survey });
        }
    }
    Ok(survey)
}

pub fn take_next(shared: &Shared, session: &Session, worker: u8, tried: &[ItemId]) -> Result<Assignment> {
    let terms = Terms { ttl: shared.request.ttl, worktree: true, ..Terms::default() };
    in_new_worktree(worker, acquire_untried(&as_worker(session, worker)?, &shared.request.filter, tried, terms)?)
}

pub fn take_up(shared: &Shared, session: &Session, worker: u8, setback: Setback) -> Result<Assignment> {
    let (id, stuck) = (setback.failed.0, Some(setback.failure));
    let gone = || Error::new(Kind::Held, format!("someone else has taken {id} up"));
    // The worktree may have reworded the task.
    let choose = |snapshot: &Snapshot, _: &_| match snapshot.recorded_as(&setback.record) {
        Some(state) if snapshot.stuck(state)? == stuck.as_ref() => Ok(vec![state.id.clone()]),
        _ => Err(gone()),
    };
    let terms = Terms { ttl: shared.request.ttl, worktree: setback.made_in.is_none(), ..Terms::default() };
    let take = |session: &Session| acquire::take(session, Scope::All, terms, &choose);
    let Some((worktree, occupied)) = setback.made_in else {
        let assignment = in_new_worktree(worker, take(&as_worker(session, worker)?)?)?;
        return Ok(Assignment { stuck, ..assignment });
    };
    let mut taken = shared.in_folder(&worktree.path, Identity::named(&worktree.holder), take)?;
    let item = ItemReport { id: id.clone(), ..taken.items.pop().ok_or_else(gone)? };
    Ok(Assignment { worker, item, worktree, occupied: Some(occupied), stuck })
}

/// Since it is not a given name, each worktree gets a holder of its own that is named after it.
fn as_worker<'a>(session: &Session<'a>, worker: u8) -> Result<Session<'a>> {
    Ok(session.acting_as(Identity { holder: session.me.offspring(&[&format!("w{worker}")])?, source: Source::Stored }))
}

fn in_new_worktree(worker: u8, mut taken: Acquired) -> Result<Assignment> {
    let (item, worktree) = taken.items.pop().zip(taken.worktree).ok_or_else(|| Error::input("no item was taken"))?;
    Ok(Assignment { worker, occupied: job_worktrees::adopt(&worktree, &item.id)?, item, worktree, stuck: None })
}
