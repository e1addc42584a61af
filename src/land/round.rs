//! One turn at landing: merge all that waits, test it, find what fails, and push the rest.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::bisect::{self, Step};
use super::candidate::{Builder, Candidate, landed_records};
use super::queue::{self, Left, Queued};
use super::test::{self, Test};
use super::turn::{Turn, Watch};
use crate::commands::write::{self, files as task_files};
use crate::commands::{Reads, Session};
use crate::git::{Id, Trunk};
use crate::model::record::{Failure, Work};
use crate::observe::{Scope, View};
use crate::store::ledger::Update;
use crate::system::files;
use crate::values::{Context, Error, Holder, ItemId, Kind, Result};

/// What lasts from one round to the next.
pub struct Lander {
    pub test: Test,
    squash: bool,
    /// Each tree that was tested, and its failure if it had one.
    trees: Mutex<FxHashMap<Id, Option<Failed>>>,
    watch: Watch,
}

#[derive(Clone)]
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
    works: Vec<(ItemId, Work)>,
}

impl Round {
    pub fn failed(error: Error) -> Self {
        Round { error: Some(error), ..Round::default() }
    }
}

impl Lander {
    pub fn new(test: Test, squash: bool) -> Self {
        Lander { test, squash, trees: Mutex::default(), watch: Watch::default() }
    }

    pub fn round(&self, session: &Session, is_wanted: &dyn Fn(&Queued) -> bool, tell: &dyn Fn(News)) -> Round {
        let mut round = Round::default();
        round.error = self.in_turn(session, is_wanted, tell, &mut round).err();
        round.landed.iter().for_each(|id| tell(News::Landed(id)));
        for (work, reason) in &round.blamed {
            tell(News::Left(&Left { item: work.id.clone(), reason: reason.clone() }));
        }
        round
    }

    fn in_turn(
        &self,
        session: &Session,
        is_wanted: &dyn Fn(&Queued) -> bool,
        tell: &dyn Fn(News),
        round: &mut Round,
    ) -> Result<()> {
        let Some(_scratch) = files::try_lock(&session.repo.common_dir().join("backlock/landing.lock"))? else {
            tell(News::Waiting(None));
            return Ok(());
        };
        let base = View::last_known(session.repo)?.pushed_trunk()?.branch.clone();
        let mut turn = match Turn::take(session, &base, &self.watch)? {
            Ok(turn) => turn,
            Err(holder) => {
                tell(News::Waiting(Some(&holder)));
                return Ok(());
            }
        };
        round.had_turn = true;
        let landed = self.land(session, is_wanted, tell, &mut turn, round);
        let ended = turn.end(|view| {
            let mut records = landed_records(session, view, &round.works)?;
            for (work, reason) in &round.blamed {
                let Some(mut record) = view.ledger.record(&work.record)? else { continue };
                record.tries.add(Failure { at: view.now, tip: Some(work.tip), reason: reason.clone() });
                records.push(record);
            }
            Ok(Update { records, ..Update::default() })
        });
        landed.and(ended)
    }

    fn land(
        &self,
        session: &Session,
        is_wanted: &dyn Fn(&Queued) -> bool,
        tell: &dyn Fn(News),
        turn: &mut Turn,
        round: &mut Round,
    ) -> Result<()> {
        let (repo, view) = (session.repo, View::last_known(session.repo)?);
        let (base, snapshot) = (view.pushed_trunk()?, session.snapshot(&view, Scope::All)?);
        let builder = Builder::new(session, &snapshot, base, self.squash)?;
        let (mut batch, mut top) = (Vec::new(), base.tip);
        for work in queue::queue(&snapshot)?.into_iter().filter(is_wanted) {
            turn.keep();
            if let Ok(merged) = builder.merge(top, &work)? {
                top = merged;
                batch.push(work);
            } else if let Err(reason) = builder.merge(base.tip, &work)? {
                // Work that conflicts only with other work of the batch waits to see whether that lands.
                round.blamed.push((work, reason));
            }
        }

        let (mut results, mut passed, mut failed) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
        let (good, blamed) = loop {
            let set = match bisect::next(batch.len(), &results) {
                Step::Test(set) => set,
                Step::Finish { good, blamed } => break (good, blamed),
                Step::BaseFails => {
                    let log = test::log_of(repo, repo.commit(base.tip)?.tree);
                    let message =
                        format!("{} fails the test by itself, so nothing lands and no item is blamed", base.branch);
                    return Err(Error::new(Kind::Rule, message).hint(format!("The test's output is in {log}.")));
                }
            };
            let works: Vec<&Queued> = set.iter().map(|index| &batch[*index]).collect();
            match builder.build(&works)? {
                Ok(candidate) => match self.test(session, candidate.tip, &works, tell, turn)? {
                    None => drop(passed.insert(set.clone(), candidate)),
                    Some(reason) => drop(failed.insert(set.clone(), reason)),
                },
                Err(reason) => drop(failed.insert(set.clone(), reason)),
            }
            results.push((set.clone(), passed.contains_key(&set)));
        };
        for index in blamed {
            round.blamed.extend(failed.remove(&vec![index]).map(|reason| (batch[index].clone(), reason)));
        }
        let works: Vec<&Queued> = good.iter().map(|index| &batch[*index]).collect();
        if let Some(candidate) = passed.remove(&good).filter(|_| !good.is_empty())
            && push(session, base, &candidate, &works)?
        {
            (round.landed, round.works) = (works.iter().map(|work| work.id.clone()).collect(), candidate.works);
        }
        Ok(())
    }

    /// Why the commit fails the test, if it does. A tree is tested again only where its failure may have been a flaky
    /// test's: it failed as a batch, or the very commit that failed has been handed in again.
    fn test(
        &self,
        session: &Session,
        commit: Id,
        works: &[&Queued],
        tell: &dyn Fn(News),
        turn: &mut Turn,
    ) -> Result<Option<String>> {
        let (repo, tree) = (session.repo, session.repo.commit(commit)?.tree);
        let (mut trees, log) = (self.trees.lock().unwrap_or_else(PoisonError::into_inner), test::log_of(repo, tree));
        let work = works.first().map(|work| work.tip);
        let failure = match trees.get(&tree) {
            Some(None) => None,
            Some(Some(known)) if work.is_none() || known.work != work => Some(known.reason.clone()),
            _ => {
                tell(News::Testing(&works.iter().map(|work| work.id.clone()).collect::<Vec<_>>()));
                self.test.run(session, &test::check_out(session, commit)?, &log, &mut || turn.keep())?
            }
        };
        match (&failure, works) {
            (Some(_), [work]) if log.exists() => {
                std::fs::copy(&log, test::log_of(repo, work.tip)).context(format_args!("copy {log}"))?;
            }
            (Some(_), []) => {}
            _ => files::remove(&log)?,
        }
        if failure.is_none() || works.len() < 2 {
            trees.insert(tree, failure.clone().map(|reason| Failed { reason, work }));
        }
        Ok(failure)
    }
}

/// False if the base has moved during the test, or someone has changed, taken or sent back some of the work.
fn push(session: &Session, base: &Trunk, candidate: &Candidate, works: &[&Queued]) -> Result<bool> {
    let pushed = write::publish(session, Reads::Backlog, |view| {
        let queue = queue::queue(&session.snapshot(view, Scope::All)?)?;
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
