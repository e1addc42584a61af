//! Walking commits: back from some tips, or forward over what they add to others.

use std::collections::BinaryHeap;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Commit, Id, Repo, parse_id};
use crate::values::{Context, Result, Time};

/// Commits by their dates, read only as far as they are asked for.
pub struct NewestFirst<'r> {
    repo: &'r Repo,
    pending: BinaryHeap<(Time, Id)>,
    seen: FxHashSet<Id>,
}

impl NewestFirst<'_> {
    fn step(&mut self, id: Id) -> Result<Rc<Commit>> {
        let commit = self.repo.commit(id)?;
        for parent in commit.parents.iter().filter(|parent| self.seen.insert(**parent)) {
            self.pending.push((self.repo.commit(*parent)?.committed, *parent));
        }
        Ok(commit)
    }
}

impl Iterator for NewestFirst<'_> {
    type Item = Result<Rc<Commit>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.pending.pop().map(|(_, id)| self.step(id))
    }
}

impl Repo {
    /// A tip that is no commit, such as an annotated tag, is passed over.
    pub fn newest_first(&self, tips: impl IntoIterator<Item = Id>) -> NewestFirst<'_> {
        let seen: FxHashSet<Id> = tips.into_iter().collect();
        let pending = seen.iter().filter_map(|tip| Some((self.commit(*tip).ok()?.committed, *tip))).collect();
        NewestFirst { repo: self, pending, seen }
    }

    /// The commits that `tips` reach and `hidden` do not, parents first.
    pub fn commits_between(&self, hidden: &[Id], tips: &[Id]) -> Result<Vec<Id>> {
        let between = self.reached_only_by(hidden, tips)?;
        // A tip that is a tag leads to one of them.
        let mut rest = Vec::from_iter(between.iter().copied());
        rest.sort();
        self.parents_first(&[tips, &rest].concat(), |commit| between.contains(commit))
    }

    /// The history of each tip in turn, as far as it is wanted. The order depends on no clock, and keeps each branch in
    /// one piece.
    pub fn parents_first(&self, tips: &[Id], is_wanted: impl Fn(&Id) -> bool) -> Result<Vec<Id>> {
        let (mut listed, mut seen) = (Vec::new(), FxHashSet::default());
        let mut is_new = |id: &Id| is_wanted(id) && seen.insert(*id);
        for tip in tips {
            let mut path = Vec::from_iter(is_new(tip).then_some(*tip));
            while let Some(&id) = path.last() {
                match self.commit(id)?.parents.iter().find(|parent| is_new(parent)) {
                    Some(parent) => path.push(*parent),
                    None => listed.extend(path.pop()),
                }
            }
        }
        Ok(listed)
    }

    fn is_commit(&self, id: Id) -> bool {
        self.gix.find_header(id).is_ok_and(|header| header.kind().is_commit())
    }

    fn reached_only_by(&self, hidden: &[Id], tips: &[Id]) -> Result<FxHashSet<Id>> {
        let tips: Vec<Id> = tips.iter().copied().filter(|tip| !hidden.contains(tip)).collect();
        if tips.is_empty() {
            return Ok(FxHashSet::default());
        }
        if tips.iter().chain(hidden).all(|id| self.is_commit(*id)) {
            let walk = self.gix.rev_walk(tips).with_hidden(hidden.iter().copied()).all().context("walk the history")?;
            return walk.map(|step| Ok(step.context("walk the history")?.id)).collect();
        }
        // Only git sees into the quarantine of a push.
        let revisions = tips.iter().map(|tip| format!("{tip}\n")).chain(hidden.iter().map(|id| format!("^{id}\n")));
        let listed = self.git(["rev-list", "--stdin"]).input(revisions.collect::<String>()).run()?;
        Ok(listed.text().lines().filter_map(parse_id).collect())
    }
}
