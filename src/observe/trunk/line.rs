//! The trunk's commits in the order in which it stood at them, read from its tip only as far back as they are needed.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::git::Commit;
use crate::model::trunk::Position;
use crate::observe::history::History;
use crate::values::{Id, Result, Time};

/// How many commits are read past the date that is looked for, since clocks differ.
pub const SLACK: usize = 20;

pub struct Line<'a> {
    history: Rc<History<'a>>,
    tip: Option<Id>,
    /// The tip first.
    commits: RefCell<Vec<Rc<Commit>>>,
    positions: RefCell<FxHashMap<Id, Position>>,
    /// What [`Line::fork_of`] has found for commits that are not in the line.
    forks: RefCell<FxHashMap<Id, Option<Position>>>,
}

impl<'a> Line<'a> {
    pub fn new(history: Rc<History<'a>>, tip: Option<Id>) -> Self {
        Line { history, tip, commits: RefCell::default(), positions: RefCell::default(), forks: RefCell::default() }
    }

    /// False once the first commit has been read.
    fn read_one_more(&self) -> Result<bool> {
        let mut commits = self.commits.borrow_mut();
        let Some(next) = commits.last().map_or(self.tip, |last| self.history.trunk_before(last)) else {
            return Ok(false);
        };
        self.positions.borrow_mut().insert(next, -(commits.len() as Position));
        commits.push(self.history.repo.commit(next)?);
        Ok(true)
    }

    /// `None` before the first commit that this clone has.
    pub fn at(&self, position: Position) -> Result<Option<Rc<Commit>>> {
        let index = position.unsigned_abs() as usize;
        while self.commits.borrow().len() <= index && self.read_one_more()? {}
        Ok(self.commits.borrow().get(index).cloned())
    }

    /// `None` for a commit that the trunk never stood at.
    pub fn position_of(&self, id: Id) -> Result<Option<Position>> {
        let date = self.history.repo.commit(id)?.committed;
        let is_past = || {
            let commits = self.commits.borrow();
            commits.len() >= SLACK && commits.iter().rev().take(SLACK).all(|commit| commit.committed < date)
        };
        while !self.positions.borrow().contains_key(&id) && !is_past() && self.read_one_more()? {}
        Ok(self.positions.borrow().get(&id).copied())
    }

    /// The last of the trunk's commits that this one has. `None` if they share no history.
    pub fn fork_of(&self, commit: Id) -> Result<Option<Position>> {
        let known =
            |id: &Id| self.positions.borrow().get(id).map(|at| Some(*at)).or(self.forks.borrow().get(id).copied());
        let is_new = |id: &Id| known(id).is_none() && matches!(self.position_of(*id), Ok(None));
        for id in self.history.repo.parents_first(&[commit], is_new)? {
            let fork = self.history.repo.commit(id)?.parents.iter().filter_map(known).max().flatten();
            self.forks.borrow_mut().insert(id, fork);
        }
        Ok(known(&commit).flatten())
    }

    /// What a writer knew of the trunk, and whether its commit tells that. Only where this clone lacks the commit, or the
    /// trunk has been rewritten, does the time decide.
    pub fn seen(&self, commit: Option<Id>, at: Time) -> Result<(Position, bool)> {
        if let Some(commit) = commit.filter(|commit| self.history.repo.has_object(*commit))
            && let Some(position) = self.fork_of(commit)?
        {
            return Ok((position, true));
        }
        let mut position = 0;
        while self.at(position)?.is_some_and(|commit| commit.committed >= at) {
            position -= 1;
        }
        Ok((position, false))
    }
}
