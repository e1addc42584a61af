//! The branch that a lock commit goes on: where it is pushed, and bringing it up to date first.

use super::checkout;
use crate::commands::Session;
use crate::git::{Id, Repo, is_in_hook};
use crate::observe::work::is_bookkeeping;
use crate::observe::{Snapshot, View};
use crate::values::message::{LockMessage, is_sync};
use crate::values::text::shell_word;
use crate::values::{Error, Result};

#[derive(Clone, Debug)]
pub struct WorkBranch {
    pub name: String,
    /// Its name on the remote.
    pub pushed_as: String,
    pub tip: Id,
    /// A branch that is yet to be made has no checkout to update.
    pub is_checked_out: bool,
}

const OPERATIONS: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

impl WorkBranch {
    pub fn new(snapshot: &Snapshot, name: String) -> Result<Self> {
        check_outside_hook()?;
        let tip = snapshot.base.ok_or_else(no_commit)?;
        Ok(WorkBranch { pushed_as: name.clone(), name, tip, is_checked_out: false })
    }

    /// The checked-out branch, fast-forwarded to its upstream.
    pub fn current(session: &Session, view: &View) -> Result<Self> {
        let repo = session.repo;
        repo.top()?;
        check_outside_hook()?;
        check_no_operation(repo, "lock commit")?;
        let Some(name) = repo.current_branch()? else {
            return Err(Error::input("HEAD is detached, and a lock commit needs a branch")
                .hint("Make one with `git switch -c NAME`."));
        };
        let tip = repo.head()?.ok_or_else(no_commit)?;
        let mut branch = WorkBranch { pushed_as: name.clone(), name, tip, is_checked_out: true };
        let Some(remote) = &view.remote else { return Ok(branch) };
        let upstream = repo.upstream(&branch.name).filter(|(each, _)| each == remote).map(|(_, name)| name);
        // `git switch -c work origin/main` follows the trunk, but its commits are not meant to go there.
        let trunk =
            view.trunk.as_ref().filter(|trunk| upstream.as_ref() == Some(&trunk.branch) && trunk.branch != branch.name);
        if let (Some(upstream), None) = (upstream, trunk) {
            branch.pushed_as = upstream;
        }
        let theirs = format!("{remote}/{}", branch.pushed_as);
        match (repo.resolve(&format!("refs/remotes/{theirs}"))?, trunk) {
            (Some(tip), _) if repo.is_ancestor(tip, branch.tip)? => {}
            (Some(tip), _) if repo.is_ancestor(branch.tip, tip)? => branch.fast_forward(session, view, tip, &theirs)?,
            (Some(_), _) => {
                let pull = format!("git pull --rebase {} {}", shell_word(remote), shell_word(&branch.pushed_as));
                return Err(Error::input(format!("{} has diverged from {theirs}", branch.name))
                    .hint(format!("Run `{pull}`, then try again.")));
            }
            (None, Some(trunk)) if trunk.tip != branch.tip && repo.is_ancestor(branch.tip, trunk.tip)? => {
                branch.fast_forward(session, view, trunk.tip, trunk.reference.short_name())?;
            }
            (None, _) => {}
        }
        Ok(branch)
    }

    fn fast_forward(&mut self, session: &Session, view: &View, to: Id, whose: &str) -> Result<()> {
        let repo = session.repo;
        checkout::fast_forward(repo, &view.settings, self.tip, to).map_err(|error| Error {
            message: format!("{} is behind {whose} and cannot be brought up to date: {error}", self.name),
            hint: error.hint.clone().or(Some("Commit or stash your changes, run `git pull`, then try again.".into())),
            ..error
        })?;
        repo.git(["update-ref", "ORIG_HEAD", &self.tip.to_string()]).in_turn_of(repo).shielded().run()?;
        self.move_to(repo, to, "fast-forward")?;
        self.tip = to;
        session.note(format!("brought {} up to date with {whose}", self.name));
        // As after a pull, the hook tells of locks that were lost.
        let hook = repo.git(["hook", "run", "--ignore-missing", "post-merge", "--", "0"]).in_turn_of(repo).output()?;
        if !hook.stderr.is_empty() {
            session.note(hook.stderr);
        }
        Ok(())
    }

    pub fn move_to(&self, repo: &Repo, commit: Id, why: &str) -> Result<()> {
        repo.update_ref(&format!("refs/heads/{}", self.name), Some(self.tip), commit, &format!("backlock: {why}"))
    }

    /// How many commits a push of the branch would publish, lock commits aside.
    pub fn unpushed_work(&self, repo: &Repo, view: &View) -> Result<usize> {
        let Some(remote) = &view.remote else { return Ok(0) };
        let known: Vec<Id> = repo.refs(&format!("refs/remotes/{remote}/"))?.into_iter().map(|each| each.tip).collect();
        let mut work = 0;
        for id in repo.commits_between(&known, &[self.tip])? {
            let commit = repo.commit(id)?;
            let is_own = is_sync(&commit.message) || !LockMessage::parse(&commit.message).steps.is_empty();
            work += usize::from(!is_own || !is_bookkeeping(repo, &view.settings, &commit)?);
        }
        Ok(work)
    }
}

pub fn check_no_operation(repo: &Repo, commit: &str) -> Result<()> {
    let is_ref = |marker: &str| marker.ends_with("HEAD") && repo.resolve(marker).is_ok_and(|found| found.is_some());
    match OPERATIONS.iter().find(|(marker, _)| repo.git_dir().join(marker).exists() || is_ref(marker)) {
        Some((_, operation)) => Err(Error::input(format!("a {operation} is in progress, so no {commit} can be made"))
            .hint(format!("Finish it with `git {operation} --continue`, then try again."))),
        None => Ok(()),
    }
}

/// The git that runs the hook has already read HEAD, and a push from here would run the hook again.
fn check_outside_hook() -> Result<()> {
    if !is_in_hook() {
        return Ok(());
    }
    Err(Error::input("a lock commit cannot be made on a branch from inside a git hook")
        .hint("Run the command outside the hook, or keep locks in the ledger: `backlock install --shared-ref`."))
}

fn no_commit() -> Error {
    Error::input("this repository has no commit yet").hint("Commit the backlog first.")
}
