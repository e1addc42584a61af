//! What a run finds when it looks at the backlog, beside the items that are ready, and counting their failed tries.

use super::shared::Fleet;
use super::streak::Failed;
use crate::backlog::StatusChange;
use crate::commands::job_worktrees::{self, Found};
use crate::commands::write::{self, Move, Plan};
use crate::commands::{Reads, Remarks, Session};
use crate::git::Id;
use crate::land::queue::{Queue, Standing};
use crate::model::hand_in::made_for;
use crate::model::record::{Failure, Tries};
use crate::model::{Base, ItemState};
use crate::observe::{Scope, Snapshot};
use crate::values::text::{shell_word, some_of};
use crate::values::{Error, ItemId, Result, Span, Status, Time};

/// How long work that did not land is left to the machine that has its worktree.
const HEAD_START: Span = Span::minutes(2);

/// Work that did not land, and that this run may take up.
#[derive(Clone)]
pub struct Setback {
    pub id: ItemId,
    pub record: ItemId,
    pub failure: Failure,
    /// Its number among the item's failed tries.
    pub number: usize,
    pub is_last: bool,
}

#[derive(Default)]
pub struct Survey {
    pub has_work_to_land: bool,
    pub setbacks: Vec<Setback>,
    /// What one of the run's items waits for and someone is at work on, in words.
    pub expected: Option<String>,
}

/// `began` is when the run did.
pub fn survey(session: &Session, snapshot: &Snapshot, request: &Fleet, began: Time) -> Result<Survey> {
    let (now, readiness) = (snapshot.view.now, snapshot.readiness(Base::Trunk));
    let queue = Queue::of(snapshot)?;
    let works = queue.works();
    let mut survey = Survey { has_work_to_land: works.iter().any(|work| !work.is_stuck), ..Survey::default() };
    let mut in_rework = Vec::new();
    for work in works.iter().filter(|work| work.is_stuck) {
        let state = snapshot.known(&work.id)?;
        let (Some(failure), Some(record)) = (snapshot.stuck(state)?, &state.record) else { continue };
        // What a person has handed in is for that person to mend.
        let is_agents = record.finish().and_then(|finish| made_for(finish.branch.as_deref()?)).is_some();
        let is_due = match job_worktrees::with_work(session.repo, state, work.tip)? {
            Found::Free(..) => true,
            Found::InUse => false,
            Found::Nothing if is_agents => failure.at <= began || now - failure.at >= HEAD_START,
            Found::Nothing => continue,
        };
        if !is_due {
            in_rework.push(&work.id);
        } else if request.filter.admits(session, snapshot, state)? {
            let failures = &record.tries.failures;
            let number = failures.iter().position(|each| each == failure).unwrap_or_default();
            let is_last = failures.len() >= request.attempts.get().into();
            let (id, record, failure) = (work.id.clone(), work.record.clone(), failure.clone());
            survey.setbacks.push(Setback { id, record, failure, number, is_last });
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

/// The mistake of running a plan that only this checkout's branch has.
pub fn plan_off_base(session: &Session, snapshot: &Snapshot, request: &Fleet) -> Result<Option<Error>> {
    let mut ids = Vec::new();
    for state in snapshot.items().filter(|state| state.trunk.is_none() && state.head.is_some()) {
        if state.status == Status::Ready
            && state.missing.is_none()
            && request.filter.admits(session, snapshot, state)?
        {
            ids.push(&state.id);
        }
    }
    let (Some(base), Some(here), false) = (&snapshot.view.trunk, session.repo.current_branch()?, ids.is_empty()) else {
        return Ok(None);
    };
    let hint = match here == base.branch {
        true => "Push this branch first.".to_owned(),
        false => format!("Push this branch, and work from it with `--base {}`.", shell_word(&here)),
    };
    let message = format!("work starts from {}, which lacks {}", base.reference.short_name(), some_of(&ids, 5));
    Ok(Some(Error::input(message).hint(hint)))
}

/// Adds each reason to its item's failed tries, and blocks the items that have had all of theirs. No file is written.
pub fn count_failures(session: &Session, failed: &[Failed], attempts: usize) -> Result<()> {
    write::publish(session, Reads::Backlog, |view| {
        let snapshot = session.snapshot(view, Scope::All)?;
        let mut moves = Vec::new();
        for (id, reason) in failed {
            let Some(state) = snapshot.get(id).filter(|state| !state.status.is_closed()) else { continue };
            let before = state.record.as_ref().map(|record| record.tries.clone()).unwrap_or_default();
            let mut tries = before.clone();
            reason.iter().for_each(|reason| tries.add(Failure { at: view.now, tip: None, reason: reason.clone() }));
            // Someone may have taken it since, or handed in new work.
            let is_idle = state.live(view.now).next().is_none() && (!state.is_awaited() || is_stuck(&snapshot, state)?);
            let mut change = Move { confirms: false, ..Move::keeping_lock(state, StatusChange::Keep) };
            if is_idle && tries.counted().len() >= attempts {
                change.remarks = Remarks { blocker: Tries::summary(&tries.failures), ..Remarks::default() };
                (change.status, tries.is_spent) = (StatusChange::Set(Status::Blocked), true);
            }
            moves.extend((tries != before).then_some(Move { tries: Some(tries), ..change }));
        }
        Ok(((!moves.is_empty()).then(|| write::propose_moves(session, view, &Plan::of(moves))).transpose()?, ()))
    })
}

fn is_stuck(snapshot: &Snapshot, state: &ItemState) -> Result<bool> {
    Ok(snapshot.stuck(state)?.is_some())
}

/// The ledger and the base, which are all that can make more items ready.
pub fn tips(view: &crate::observe::View) -> [Option<Id>; 2] {
    [view.ledger.tip, view.trunk.as_ref().map(|trunk| trunk.tip)]
}
