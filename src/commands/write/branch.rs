//! Moves as a commit on a branch, which holds those changes and nothing else.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::publish::{Proposal, Target};
use super::work_branch::WorkBranch;
use super::{Move, Plan, checkout};
use crate::backlog::{Amendment, Placed, StatusChange};
use crate::commands::Session;
use crate::git::{Id, Push};
use crate::model::ItemState;
use crate::model::holds::{Hold, HoldHistory};
use crate::observe::Snapshot;
use crate::store::settings::Settings;
use crate::values::message::{Ended, Message, Verb};
use crate::values::text::{count, shell_word};
use crate::values::{Error, Holder, Lock, Result, Status, Time};

/// A lock commit that has been written as an object, and is on no branch yet.
pub struct BranchChange {
    pub branch: WorkBranch,
    pub commit: Id,
    pub plan: Plan,
    decided_at: Time,
    pub remote: Option<String>,
    settings: Settings,
    amendments: Vec<Amendment>,
    /// The files that have the items, in any version.
    paths: Vec<Utf8PathBuf>,
    /// Whether it stays here, because a push would publish work.
    pub is_held_back: bool,
}

impl WorkBranch {
    /// The item as this branch has committed it.
    pub fn version_of<'m>(&self, change: &'m Move) -> Option<&'m Placed> {
        if self.is_checked_out { change.state.head.as_deref() } else { change.state.trunk.as_deref() }
    }

    /// One that finds the item on this branch and in the working tree, and so far changes nothing.
    fn amendment_of(&self, change: &Move) -> Amendment {
        let working = change.state.working.as_deref().filter(|_| self.is_checked_out);
        Amendment {
            names: ItemState::names(self.version_of(change).into_iter().chain(working)),
            ..Amendment::default()
        }
    }
}

impl BranchChange {
    pub fn prepare(session: &Session, snapshot: &Snapshot, branch: WorkBranch, mut plan: Plan) -> Result<Self> {
        let view = snapshot.view;
        if let Some(error) = &view.settings.unknown_protocol {
            return Err(error.clone());
        }
        let unpushed = branch.unpushed_work(session.repo, view)?;
        if unpushed > 0
            && (plan.moves.iter().any(|each| each.verb == Verb::Acquired) && plan.transfer.is_none()
                || !branch.is_checked_out)
        {
            let message = format!(
                "a lock is taken by pushing {}, and {} would go along",
                branch.name,
                count(unpushed, "unpushed commit")
            );
            return Err(
                Error::input(message).hint("Push them first, or take the lock on a new branch with --worktree.")
            );
        }
        for each in &mut plan.moves {
            each.name = branch.version_of(each).map_or(each.id(), |placed| &placed.entry.id).clone();
            if let Some(lock) = each.lock.as_ref().filter(|_| each.begins(view.now)) {
                each.state.timeline = snapshot.with_recent_trunk(&[&each.state], each.name.as_str())?.remove(0);
                each.acquired = Some(each.state.timeline.unused_time(&lock.holder, each.state.next_start(view.now)));
            }
        }
        let mut message = plan.message(session, view.now);
        let mut amendments = Vec::new();
        for each in &plan.moves {
            let committed = branch.version_of(each);
            if committed.is_none() && (each.lock.is_some() || each.keeps_lock) {
                return Err(not_on_branch(snapshot, &branch, each));
            }
            if each.lock.is_some() && committed.is_some_and(|placed| !placed.entry.takes_lock) {
                return Err(each.state.no_place_for_a_lock(view.is_shared()));
            }
            explain(snapshot, &plan, each, committed, &mut message)?;
            if !each.keeps_lock {
                ended_holds(snapshot, &branch, each)?.iter().for_each(|ended| message.ended(&each.name, ended));
            }
            let status = status_change(each, committed.map_or(&Status::Unset, |placed| &placed.entry.unit.status));
            let (lock, test, notes) =
                ((!each.keeps_lock).then(|| each.lock.clone().into()), each.remarks.test.clone(), each.remarks.lines());
            amendments.push(Amendment {
                lock,
                status,
                test,
                fields: each.fields.clone(),
                notes,
                ..branch.amendment_of(each)
            });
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
        let versions =
            plan.moves.iter().flat_map(|each| branch.version_of(each).into_iter().chain(each.state.working.as_deref()));
        let paths: Vec<Utf8PathBuf> = versions.map(|placed| placed.file.clone()).collect();
        if branch.is_checked_out {
            checkout::rehearse(
                session.repo,
                &checkout::amend_staged_and_working(session.repo, &view.settings, &paths, &amendments)?,
            )?;
        }
        let old_tree = session.repo.commit(branch.tip)?.tree;
        let commit = match amended_tree(snapshot, old_tree, &paths, &amendments)? {
            tree if tree == old_tree && message.only_refreshes() => branch.tip,
            tree => session.repo.write_commit(tree, Some(branch.tip), &session.signature(view), &message.text())?,
        };

        Ok(BranchChange {
            branch,
            commit,
            plan,
            decided_at: view.now,
            remote: view.remote.clone(),
            settings: view.settings.clone(),
            amendments,
            paths,
            is_held_back: unpushed > 0,
        })
    }

    /// The holds that others learn of through this commit.
    pub fn new_holds(&self) -> impl Iterator<Item = &Move> {
        let was_unknown =
            |each: &Move| each.lock.is_some() && each.former.as_ref().is_some_and(|held| !held.is_published);
        self.plan.moves.iter().filter(move |each| each.begins(self.decided_at) || was_unknown(each))
    }

    /// Takes back a branch that was made for this commit alone, and says whether that worked.
    pub fn delete_branch(&self, session: &Session, remote: &str) -> Result<bool> {
        let name = format!("refs/heads/{}", self.branch.pushed_as);
        let copy = format!("refs/remotes/{remote}/{}", self.branch.pushed_as);
        let swap = Push::Swap { name: &name, old: Some(self.commit), new: None, copy: &copy };
        Ok(session.with_remote(remote, |remote| remote.push(&swap))?.is_none())
    }

    pub fn proposal(&self) -> Option<Proposal> {
        (!self.is_held_back)
            .then(|| Proposal { commit: self.commit, target: Target::Branch(self.branch.pushed_as.clone()) })
    }

    /// Puts the commit on the local branch. Once it has been pushed the lock stands, so a failure is only a warning.
    pub fn settle(&self, session: &Session) -> Result<()> {
        if self.is_held_back {
            session.warn(format!(
                "{} has unpushed work, so this is only committed. It counts from your next push.",
                self.branch.name
            ));
            return self.move_checkout(session);
        }
        match (self.move_checkout(session), &self.remote) {
            (Err(error), Some(_)) => {
                session.warn(format!(
                    "the commit was pushed, but this checkout could not follow: {error}. Run `git pull`."
                ));
                Ok(())
            }
            (result, _) => result,
        }
    }

    fn move_checkout(&self, session: &Session) -> Result<()> {
        let (repo, mut branch) = (session.repo, self.branch.clone());
        if !branch.is_checked_out {
            return Ok(());
        }
        // The files are read again, since they may have been edited during the push. They go first: if the command is
        // killed here, running it again finds its own change in them and finishes the job.
        checkout::apply(
            repo,
            &checkout::amend_staged_and_working(repo, &self.settings, &self.paths, &self.amendments)?,
        )?;
        let message = repo.commit(self.commit)?.message.clone();
        branch.move_to(repo, self.commit, message.lines().next().unwrap_or_default())?;
        match &self.remote {
            Some(remote) if !self.is_held_back && repo.upstream(&branch.name).is_none() => {
                repo.set_upstream(&branch.name, remote)
            }
            _ => Ok(()),
        }
    }
}

/// The tree with the amendments made in these files.
fn amended_tree(snapshot: &Snapshot, tree: Id, paths: &[Utf8PathBuf], amendments: &[Amendment]) -> Result<Id> {
    let (repo, mut edits) = (snapshot.history.repo, Vec::new());
    for path in BTreeSet::from_iter(paths) {
        if let Some(blob) = repo.blob_at(tree, path)? {
            let text = checkout::amended(&repo.blob(blob, path)?, path, &snapshot.view.settings, amendments)?;
            edits.push((path.clone(), Some(repo.write_blob(&text)?)));
        }
    }
    repo.edit_tree(tree, edits)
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
    if let Some(shown) =
        branch.version_of(change).filter(|placed| placed.entry.unit.lock.live(now).is_some_and(is_stale))
    {
        ended.extend(snapshot.history.trace(branch.tip, &shown.entry.id, &shown.file)?.map(|trace| name(&trace.hold)));
    }
    let is_postdated = |each: &HoldHistory| each.end.is_some_and(|end| end.at > now) && each.last.lock.is_live(now);
    ended.extend(state.timeline.histories().into_iter().filter(is_postdated).map(|each| name(each.last)));
    Ok(ended)
}

/// Adds the trailers for what the commit's own changes cannot show, because it happened on another branch.
fn explain(
    snapshot: &Snapshot,
    plan: &Plan,
    change: &Move,
    committed: Option<&Placed>,
    message: &mut Message,
) -> Result<()> {
    let shown: Option<&Lock> = committed.and_then(|placed| placed.entry.unit.lock.held());
    if let Some(former) = &change.former {
        let is_shown = shown.is_some_and(|lock| lock.holder == former.lock.holder);
        let is_anothers = change.lock.as_ref().is_some_and(|lock| lock.holder != former.lock.holder);
        if !is_shown || is_anothers || plan.transfer.is_some() {
            message.former(&change.name, &former.lock);
        }
        let is_continued_here =
            change.lock.is_some() && !change.begins(snapshot.view.now) && shown != Some(&former.lock);
        if let Some(acquired) =
            is_continued_here.then(|| snapshot.traced(former)).transpose()?.and_then(|(held, _)| held.acquired)
        {
            message.acquired(&change.name, acquired);
        }
    }
    let is_in_step = committed.is_some_and(|placed| placed.entry.unit.status == change.state.status);
    if let (StatusChange::Set(status), false) = (&change.status, is_in_step || change.state.typed_status.is_some()) {
        message.chose_status(&change.name, status);
    }
    Ok(())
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
    let (id, state) = (change.id(), &change.state);
    match (&state.working, &snapshot.view.trunk) {
        _ if !branch.is_checked_out => {
            Error::input(format!("{id} is not on the trunk, from which the worktree would start"))
                .hint("Leave out --worktree.")
        }
        (Some(placed), _) => Error::input(format!(
            "{id} is not committed yet, and a lock commit holds nothing but the lock"
        ))
        .hint(format!("Commit it first: `git add {0}`, then `git commit {0}`.", shell_word(placed.file.as_str()))),
        (None, Some(trunk)) if state.trunk.is_some() => {
            Error::input(format!("{id} is on the trunk but not yet on {}", branch.name)).hint(format!(
                "Run `git merge {}`, or add --worktree to `acquire` or `next`.",
                shell_word(trunk.reference.short_name())
            ))
        }
        _ => Error::input(format!("{id} is not on {}", branch.name))
            .hint("Merge the branch that has it, or switch to that branch."),
    }
}
