//! One turn at landing: merge all that waits, test it, find what fails, and push the rest.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::bisect::{self, Verdict};
use super::candidate::{Builder, Candidate, landed_records};
use super::queue::{Left, Queue, Queued};
use super::test::{self, Test};
use super::turn::{Turn, Watched};
use crate::commands::write::{self, files as task_files};
use crate::commands::{Reads, Session};
use crate::git::{Id, Repo, Trunk};
use crate::model::record::{Failure, Work};
use crate::observe::{Scope, View};
use crate::store::ledger::Update;
use crate::system::files;
use crate::values::{Context, Error, Holder, ItemId, Kind, Result, Span};

pub struct Landing {
    pub test: Option<String>,
    pub squash: bool,
}

pub struct Lander {
    pub test: Test,
    squash: bool,
    memory: Mutex<Memory>,
}

/// What lasts from one round to the next.
#[derive(Default)]
struct Memory {
    /// Each tree that was tested, and its failure if it had one.
    trees: FxHashMap<Id, Option<Failed>>,
    rival: Watched,
}

struct Failed {
    reason: String,
    /// The commit of work that was tested alone. `None` for the base by itself.
    work: Option<Id>,
}

pub enum News<'a> {
    /// With no item, it is the base by itself.
    Testing(&'a [ItemId]),
    Landed(&'a ItemId),
    Left(&'a Left),
    /// Who has the turn, unless it is another process in this clone.
    Waiting(Option<&'a Holder>),
}

#[derive(Default)]
pub struct Round {
    /// False if another lander has it.
    pub had_turn: bool,
    pub landed: Vec<ItemId>,
    /// The work that cannot land, and why.
    pub blamed: Vec<(Queued, String)>,
    /// What ended the round early. What it had landed by then has landed.
    pub error: Option<Error>,
}

impl Round {
    pub fn failed(error: Error) -> Self {
        Round { error: Some(error), ..Round::default() }
    }
}

impl Landing {
    pub fn lander(&self, repo: &Repo, timeout: Option<Span>, ttl: Option<Span>) -> Result<Lander> {
        let ttl = ttl.unwrap_or(View::last_known(repo)?.settings.ttl);
        let test = Test::new(repo, self.test.as_deref(), timeout, ttl)?;
        Ok(Lander { test, squash: self.squash, memory: Mutex::default() })
    }
}

impl Lander {
    pub fn round(&self, session: &Session, is_wanted: &dyn Fn(&Queued) -> bool, tell: &dyn Fn(News)) -> Round {
        let Memory { trees, rival } = &mut *self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        let turn = match Turn::take(session, rival) {
            Ok(Ok(turn)) => turn,
            Ok(Err(holder)) => {
                tell(News::Waiting(holder.as_ref()));
                return Round::default();
            }
            Err(error) => return Round::failed(error),
        };
        let mut round = Round { had_turn: true, ..Round::default() };
        let mut in_turn = InTurn { lander: self, session, tell, trees, turn };
        let works = in_turn.land(is_wanted, &mut round);
        let ended = in_turn.turn.end(|view| {
            let mut records = landed_records(session, view, works.as_deref().unwrap_or_default())?;
            for (work, reason) in &round.blamed {
                let Some(mut record) = view.ledger.record(&work.record)? else { continue };
                record.tries.add(Failure { at: view.now, tip: Some(work.tip), reason: reason.clone() });
                records.push(record);
            }
            Ok(Update { records, ..Update::default() })
        });
        round.landed.iter().for_each(|id| tell(News::Landed(id)));
        for (work, reason) in &round.blamed {
            tell(News::Left(&Left { item: work.id.clone(), reason: reason.clone() }));
        }
        Round { error: works.and(ended).err(), ..round }
    }
}

/// A lander while it has the turn.
struct InTurn<'a> {
    lander: &'a Lander,
    session: &'a Session<'a>,
    tell: &'a dyn Fn(News),
    trees: &'a mut FxHashMap<Id, Option<Failed>>,
    turn: Turn<'a>,
}

impl InTurn<'_> {
    /// Gives the work that has landed, by its name in the ledger.
    fn land(&mut self, is_wanted: &dyn Fn(&Queued) -> bool, round: &mut Round) -> Result<Vec<(ItemId, Work)>> {
        let (session, view) = (self.session, View::last_known(self.session.repo)?);
        let (base, snapshot) = (view.pushed_trunk()?, session.snapshot(&view, Scope::All)?);
        let (mut builder, queue) = (Builder::new(session, &snapshot, base, self.lander.squash)?, Queue::of(&snapshot)?);
        let (mut batch, mut top) = (Vec::new(), base.tip);
        for work in queue.works().into_iter().filter(|work| is_wanted(work)) {
            self.turn.keep();
            if let Ok(merged) = builder.merge(top, work)? {
                top = merged;
                batch.push(work);
            } else if let Err(reason) = builder.merge(base.tip, work)? {
                // Work that conflicts only with other work of the batch waits to see whether that lands.
                round.blamed.push((work.clone(), reason));
            }
        }

        let works_of = |set: &[usize]| -> Vec<&Queued> { set.iter().map(|index| batch[*index]).collect() };
        let mut results = FxHashMap::default();
        let verdict = bisect::search(batch.len(), |set| {
            let result = match builder.build(&works_of(set))? {
                Ok(candidate) => self.test(candidate.tip, &works_of(set))?.map_or(Ok(candidate), Err),
                unmerged => unmerged,
            };
            Ok(results.entry(set.to_vec()).or_insert(result).is_ok())
        });
        let Some(Verdict { good, blamed }) = verdict? else {
            let log = test::log_of(session.repo, session.repo.commit(base.tip)?.tree);
            let message = format!("{} fails the test by itself, so nothing lands and no item is blamed", base.branch);
            return Err(Error::new(Kind::Rule, message).hint(format!("The test's output is in {log}.")));
        };
        for index in blamed {
            let reason = results.remove(&vec![index]).and_then(Result::err);
            round.blamed.extend(reason.map(|reason| (batch[index].clone(), reason)));
        }
        match results.remove(&good) {
            Some(Ok(candidate)) if !good.is_empty() && push(session, base, &candidate, &works_of(&good))? => {
                round.landed = good.iter().map(|index| batch[*index].id.clone()).collect();
                Ok(candidate.works)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Why the commit fails the test, if it does. A tree is tested again only where its failure may have been a flaky
    /// test's: it failed as a batch, or the very commit that failed has been handed in again.
    fn test(&mut self, commit: Id, works: &[&Queued]) -> Result<Option<String>> {
        let (session, tree) = (self.session, self.session.repo.commit(commit)?.tree);
        let (log, work) = (test::log_of(session.repo, tree), works.first().map(|work| work.tip));
        let failure = match self.trees.get(&tree) {
            Some(None) => None,
            Some(Some(known)) if work.is_none() || known.work != work => Some(known.reason.clone()),
            _ => {
                (self.tell)(News::Testing(&works.iter().map(|work| work.id.clone()).collect::<Vec<_>>()));
                self.lander.test.run(session, &test::check_out(session, commit)?, &log, &mut || self.turn.keep())?
            }
        };
        match (&failure, works) {
            (Some(_), [work]) if log.exists() => {
                std::fs::copy(&log, test::log_of(session.repo, work.tip)).context(format_args!("copy {log}"))?;
            }
            (Some(_), []) => {}
            _ => files::remove(&log)?,
        }
        if failure.is_none() || works.len() < 2 {
            self.trees.insert(tree, failure.clone().map(|reason| Failed { reason, work }));
        }
        Ok(failure)
    }
}

/// False if the base has moved during the test, or someone has changed, taken or sent back some of the work.
fn push(session: &Session, base: &Trunk, candidate: &Candidate, works: &[&Queued]) -> Result<bool> {
    let pushed = write::publish(session, Reads::Backlog, |view| {
        let queue = Queue::of(&session.snapshot(view, Scope::All)?)?;
        let queue = queue.works();
        let waits = |work: &&Queued| queue.iter().any(|each| (&each.record, each.tip) == (&work.record, work.tip));
        let stands = view.pushed_trunk()?.tip == base.tip && works.iter().all(waits);
        Ok((stands.then(|| task_files::onto_branch(candidate.tip, &base.branch)), stands))
    });
    pushed.map_err(|error| match error.kind {
        Kind::Denied => error.hint(format!(
            "All the work is kept. If {0} is protected, land on a branch that one request then merges: \
             `git push origin {1}:refs/heads/night`, and add `--base night`.",
            base.branch,
            base.reference.short_name()
        )),
        _ => error,
    })
}
