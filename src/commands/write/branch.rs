//! Moves as a commit on a branch, which holds those changes and nothing else.

use std::collections::BTreeSet;

use super::checkout::Amendments;
use super::publish::{Proposal, Target};
use super::work_branch::WorkBranch;
use super::{Move, Plan};
use crate::backlog::{Amendment, Placed, StatusChange};
use crate::commands::Session;
use crate::git::{Id, Repo};
use crate::model::holds::{Hold, HoldHistory};
use crate::observe::Snapshot;
use crate::values::message::{Ended, Message, Verb};
use crate::values::text::{count, shell_word};
use crate::values::{Error, Holder, ItemId, Lock, Result, Status};

/// A lock commit that has been written as an object, and is on no branch yet.
pub struct BranchChange {
    pub branch: WorkBranch,
    pub commit: Id,
    pub remote: Option<String>,
    /// The items whose holds others learn of through this commit, each with the Status that the branch had for it.
    pub raced: Vec<(ItemId, Status)>,
    amendments: Amendments,
    /// Whether it stays here, because a push would publish work.
    is_held_back: bool,
}

impl WorkBranch {
    /// The item as this branch has committed it.
    fn version_of<'m>(&self, change: &'m Move) -> Option<&'m Placed> {
        if self.is_checked_out { change.state.head.as_deref() } else { change.state.trunk.as_deref() }
    }
}

impl BranchChange {
    pub fn prepare(session: &Session, snapshot: &Snapshot, branch: WorkBranch, mut plan: Plan) -> Result<Self> {
        let (repo, view) = (session.repo, snapshot.view);
        view.settings.unknown_protocol.clone().map_or(Ok(()), Err)?;
        let unpushed = branch.unpushed_work(repo, view)?;
        let acquires = plan.transfer.is_none() && plan.moves.iter().any(|each| each.verb == Verb::Acquired);
        if unpushed > 0 && (acquires || !branch.is_checked_out) {
            let commits = count(unpushed, "unpushed commit");
            return Err(Error::input(format!(
                "a lock is taken by pushing {}, and {commits} would go along",
                branch.name
            ))
            .hint("Push them first, or take the lock on a new branch with --worktree."));
        }
        let (mut amendments, mut raced) = (Amendments::new(&view.settings), Vec::new());
        for each in &mut plan.moves {
            each.name = branch.version_of(each).map_or(each.id(), |placed| &placed.entry.id).clone();
            if let (Some(lock), true) = (&each.lock, each.begins(view.now)) {
                each.state.timeline = snapshot.with_recent_trunk(&[&each.state], each.name.as_str())?.remove(0);
                each.acquired = Some(each.state.timeline.unused_time(&lock.holder, each.state.next_start(view.now)));
            }
            let committed = branch.version_of(each);
            if committed.is_none() && (each.lock.is_some() || each.keeps_lock) {
                return Err(not_on_branch(snapshot, &branch, each));
            }
            if each.lock.is_some() && committed.is_some_and(|placed| !placed.entry.takes_lock) {
                return Err(each.state.no_place_for_a_lock(view.is_shared()));
            }
            let found = committed.map_or(&Status::Unset, |placed| &placed.entry.unit.status);
            let was_unknown = each.lock.is_some() && each.former.as_ref().is_some_and(|held| !held.is_published);
            if (each.begins(view.now) || was_unknown) && plan.transfer.is_none() && unpushed == 0 {
                raced.push((each.id().clone(), found.clone()));
            }
            let working = if branch.is_checked_out { each.state.working.as_deref() } else { None };
            let (lock, status) = ((!each.keeps_lock).then(|| each.lock.clone().into()), status_change(each, found));
            let versions = Vec::from_iter(committed.into_iter().chain(working));
            amendments.add(&versions, Amendment { lock, status, ..each.amendment() });
        }
        let message = message(session, snapshot, &branch, &plan)?;
        if branch.is_checked_out {
            amendments.in_index_and_working_files(repo)?.rehearse(repo)?;
        }
        let old_tree = repo.commit(branch.tip)?.tree;
        let commit = match amendments.in_tree(repo, old_tree)? {
            tree if tree == old_tree && message.only_refreshes() => branch.tip,
            tree => repo.write_commit(tree, Some(branch.tip), &session.signature(view), &message.text())?,
        };
        Ok(BranchChange { branch, commit, remote: view.remote.clone(), raced, amendments, is_held_back: unpushed > 0 })
    }

    pub fn proposal(&self) -> Option<Proposal> {
        let target = Target::Branch(self.branch.pushed_as.clone());
        (!self.is_held_back).then_some(Proposal { commit: self.commit, target })
    }

    /// Puts the commit on the local branch. Once it has been pushed the lock stands, so a failure is only a warning.
    pub fn settle(&self, session: &Session) -> Result<()> {
        let (repo, name) = (session.repo, &self.branch.name);
        if self.is_held_back {
            session
                .warn(format!("{name} has unpushed work, so this is only committed. It counts from your next push."));
        }
        let (Some(remote), false) = (&self.remote, self.is_held_back) else { return self.move_checkout(repo) };
        let lacks_upstream = self.branch.is_checked_out && repo.upstream(name).is_none();
        let follow = |()| if lacks_upstream { repo.set_upstream(name, remote) } else { Ok(()) };
        if let Err(error) = self.move_checkout(repo).and_then(follow) {
            session
                .warn(format!("the commit was pushed, but this checkout could not follow: {error}. Run `git pull`."));
        }
        Ok(())
    }

    fn move_checkout(&self, repo: &Repo) -> Result<()> {
        if !self.branch.is_checked_out {
            return Ok(());
        }
        // The files are read again, since they may have been edited during the push. They go first: if the command is
        // killed here, running it again finds its own change in them and finishes the job.
        self.amendments.in_index_and_working_files(repo)?.apply(repo)?;
        self.branch.move_to(repo, self.commit, repo.commit(self.commit)?.message.lines().next().unwrap_or_default())
    }
}

/// With trailers for what the commit's own changes cannot show, because it happened on another branch.
fn message(session: &Session, snapshot: &Snapshot, branch: &WorkBranch, plan: &Plan) -> Result<Message> {
    let view = snapshot.view;
    let mut message = plan.message(session, view.now);
    for each in &plan.moves {
        let committed = branch.version_of(each).map(|placed| &placed.entry.unit);
        let shown = committed.and_then(|unit| unit.lock.held());
        if let Some(former) = &each.former {
            let is_shown = shown.is_some_and(|lock| lock.holder == former.lock.holder);
            let is_anothers = each.lock.as_ref().is_some_and(|lock| lock.holder != former.lock.holder);
            if !is_shown || is_anothers || plan.transfer.is_some() {
                message.former(&each.name, &former.lock);
            }
            let is_continued_here = each.lock.is_some() && !each.begins(view.now) && shown != Some(&former.lock);
            if is_continued_here && let Some(acquired) = snapshot.traced(former)?.0.acquired {
                message.acquired(&each.name, acquired);
            }
        }
        let is_in_step = committed.is_some_and(|unit| unit.status == each.state.status);
        if let (StatusChange::Set(status), false) = (&each.status, is_in_step || each.state.typed_status.is_some()) {
            message.chose_status(&each.name, status);
        }
        if !each.keeps_lock {
            ended_holds(snapshot, branch, each)?.iter().for_each(|ended| message.ended(&each.name, ended));
        }
    }
    if view.is_shared() && plan.moves.iter().any(|each| each.lock.is_some()) {
        message.trailer("Advisory", "yes");
    }
    let sets_status = plan.moves.iter().any(|each| matches!(each.status, StatusChange::Set(_)));
    if let Some(trunk) = view.trunk.as_ref().filter(|trunk| sets_status && trunk.branch != branch.pushed_as) {
        message.trailer("Trunk", &trunk.tip.to_string());
    }
    if let Some(order) = snapshot.order_after(branch.tip, &plan.moves.iter().map(Move::id).collect::<Vec<_>>())? {
        message.order(order);
    }
    Ok(message)
}

/// The holds that the move ends, and those that had ended but could pass for running: in a copy of their lock, or by
/// a date.
fn ended_holds(snapshot: &Snapshot, branch: &WorkBranch, change: &Move) -> Result<BTreeSet<Ended>> {
    let (state, now) = (&change.state, snapshot.view.now);
    let is_kept = |holder: &Holder| change.lock.as_ref().is_some_and(|lock| lock.holder == *holder);
    let mut ended: BTreeSet<Ended> = state.lingering.iter().cloned().collect();
    // An expired lock that is taken over is not ended by that: it may have been refreshed where nobody could see.
    let former = change.former.as_ref().filter(|held| change.lock.is_none() || held.lock.is_live(now));
    let former = former.map(|held| &held.lock.holder).filter(|holder| !is_kept(holder));
    for copy in state.copies.iter().filter(|copy| Some(&copy.lock.holder) == former) {
        ended.extend(snapshot.traced(copy)?.0.acquired.map(|acquired| Ended { lock: copy.lock.clone(), acquired }));
    }
    let name = |hold: &Hold| Ended { lock: hold.lock.clone(), acquired: hold.acquired };
    let is_stale = |lock: &Lock| !is_kept(&lock.holder) && state.held_by(&lock.holder).is_none();
    let shown = branch.version_of(change);
    if let Some(shown) = shown.filter(|placed| placed.entry.unit.lock.live(now).is_some_and(is_stale)) {
        ended.extend(snapshot.history.trace(branch.tip, &shown.entry.id, &shown.file)?.map(|trace| name(&trace.hold)));
    }
    let is_postdated = |each: &HoldHistory| each.end.is_some_and(|end| end.at > now) && each.last.lock.is_live(now);
    ended.extend(state.timeline.histories().into_iter().filter(is_postdated).map(|each| name(each.last)));
    Ok(ended)
}

/// The branch's own Status may be stale. It is replaced only where the command has something to say.
fn status_change(change: &Move, committed: &Status) -> StatusChange {
    let wanted = change.new_status();
    match change.status {
        StatusChange::Start if change.status.applied_to(committed) == wanted => StatusChange::Start,
        StatusChange::Start if wanted == Status::InProgress || committed.is_closed() => StatusChange::Set(wanted),
        StatusChange::Start => StatusChange::Keep,
        ref other => other.clone(),
    }
}

fn not_on_branch(snapshot: &Snapshot, branch: &WorkBranch, change: &Move) -> Error {
    let (id, name) = (change.id(), &branch.name);
    match (&change.state.working, &snapshot.view.trunk) {
        _ if !branch.is_checked_out => {
            Error::input(format!("{id} is not on the trunk, from which the worktree would start"))
                .hint("Leave out --worktree.")
        }
        (Some(placed), _) => {
            let file = shell_word(placed.file.as_str());
            Error::input(format!("{id} is not committed yet, and a lock commit holds nothing but the lock"))
                .hint(format!("Commit it first: `git add {file}`, then `git commit {file}`."))
        }
        (None, Some(trunk)) if change.state.trunk.is_some() => {
            let trunk = shell_word(trunk.reference.short_name());
            Error::input(format!("{id} is on the trunk but not yet on {name}"))
                .hint(format!("Run `git merge {trunk}`, or add --worktree to `acquire` or `next`."))
        }
        _ => Error::input(format!("{id} is not on {name}"))
            .hint("Merge the branch that has it, or switch to that branch."),
    }
}
