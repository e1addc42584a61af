//! The worktrees that `run --next` has made: finding one again, and removing it once it holds nothing of its own.

use std::fs::File;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Session;
use super::locks::worktree::Worktree;
use crate::backlog::{Amendment, StatusChange, amend};
use crate::git::{Id, Push, Ref, Repo, parse_id};
use crate::model::ItemState;
use crate::observe::{Snapshot, work, written};
use crate::store::identity::Identity;
use crate::system::files;
use crate::values::{ItemId, Result};

const MARK_FILE: &str = "backlock/job.json";

/// What a worktree was made for and from. It is kept in the worktree's own git folder.
#[derive(Serialize, Deserialize)]
struct Mark {
    item: ItemId,
    branch: String,
    start: String,
    ignored: String,
}

/// A worktree that can go. No run takes it up while this lasts.
pub struct Spent {
    pub item: ItemId,
    pub path: Utf8PathBuf,
    head: Id,
    branch: Option<String>,
    has_landed: bool,
    /// Git would keep it, for a submodule or for a change that is known to be nobody's.
    needs_force: bool,
    _occupied: File,
}

fn mark_of(made: &Repo) -> Result<Option<Mark>> {
    files::read_json(&made.git_dir().join(MARK_FILE))
}

/// `None` if a command is at work there. The lock lies outside the worktree, since Windows removes no file that is open.
fn occupy(repo: &Repo, branch: &str) -> Result<Option<File>> {
    files::try_lock(&lock_file(repo, branch))
}

fn lock_file(repo: &Repo, branch: &str) -> Utf8PathBuf {
    repo.common_dir().join(format!("backlock/running/{branch}"))
}

/// Marks a new worktree as a run's, and as in use for as long as the file is open.
pub fn adopt(worktree: &Worktree, item: &ItemId) -> Result<Option<File>> {
    let (made, branch) = (Repo::open(&worktree.path)?, worktree.branch.clone());
    let (occupied, start) = (occupy(&made, &branch)?, made.head()?.map(|id| id.to_string()).unwrap_or_default());
    let mark = Mark { item: item.clone(), branch, start, ignored: ignored_files(&made)? };
    files::write_json(&made.git_dir().join(MARK_FILE), &mark).map(|()| occupied)
}

pub enum Found {
    Free(Worktree, File),
    InUse,
    Nothing,
}

/// The worktree in which the item's work, up to `tip`, was made.
pub fn with_work(repo: &Repo, state: &ItemState, tip: Id) -> Result<Found> {
    for made in repo.other_worktrees() {
        if let (Some(mark), Some(head)) = (mark_of(&made)?, made.head()?)
            && state.ids().any(|id| *id == mark.item)
            && repo.is_ancestor(tip, head)?
        {
            let Some(occupied) = occupy(repo, &mark.branch)? else { return Ok(Found::InUse) };
            return Ok(Found::Free(describe(&made, mark.branch)?, occupied));
        }
    }
    Ok(Found::Nothing)
}

/// Where a job's brief is. It is there for as long as the job lasts, and after a kill.
pub fn brief_of(repo: &Repo, branch: &str) -> Utf8PathBuf {
    repo.common_dir().join(format!("backlock/runs/{branch}.md"))
}

/// The worktrees whose run was killed in the middle of a job, each with its item.
pub fn abandoned(repo: &Repo) -> Result<Vec<(ItemId, Worktree, File)>> {
    let mut found = Vec::new();
    for made in repo.other_worktrees() {
        if let Some(Mark { item, branch, .. }) = mark_of(&made)?.filter(|mark| brief_of(repo, &mark.branch).exists())
            && let Some(occupied) = occupy(repo, &branch)?
        {
            found.push((item, describe(&made, branch)?, occupied));
        }
    }
    Ok(found)
}

/// Someone who takes up a killed job's lock in its worktree keeps it.
pub fn take_over(here: &Repo) -> Result<()> {
    match mark_of(here)? {
        Some(Mark { branch, .. }) if occupy(here, &branch)?.is_some() => files::remove(&brief_of(here, &branch)),
        _ => Ok(()),
    }
}

fn describe(made: &Repo, branch: String) -> Result<Worktree> {
    Ok(Worktree { path: made.top()?.to_owned(), branch, holder: Identity::of_worktree(made)?.holder })
}

/// A hash of the names and dates of the files that git ignores.
fn ignored_files(made: &Repo) -> Result<String> {
    let listed = made.git(["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).run()?.text();
    let top = made.top()?;
    let dated =
        |path| format!("{path} {:?}\n", top.join(path).symlink_metadata().and_then(|found| found.modified()).ok());
    Ok(made.blob_id(listed.split_terminator('\0').map(dated).collect::<String>().as_bytes())?.to_string())
}

/// The commits that were made in this worktree, on any branch.
pub fn commits_made(repo: &Repo) -> Result<Vec<Id>> {
    Ok(repo.head_moves()?.into_iter().filter(|(_, how)| how.starts_with("commit")).map(|(id, _)| id).collect())
}

/// `is_wanted` chooses by the item. A worktree that cannot be read stays.
pub fn spent(snapshot: &Snapshot, is_wanted: &dyn Fn(&ItemId) -> bool) -> Vec<Spent> {
    let all = snapshot.history.repo.other_worktrees();
    all.iter().filter_map(|made| judge(snapshot, made, is_wanted).ok().flatten()).collect()
}

fn judge(snapshot: &Snapshot, made: &Repo, is_wanted: &dyn Fn(&ItemId) -> bool) -> Result<Option<Spent>> {
    let Some(mark) = mark_of(made)?.filter(|mark| is_wanted(&mark.item)) else { return Ok(None) };
    let (Some(occupied), Some(head), Some(trunk)) = (occupy(made, &mark.branch)?, made.head()?, snapshot.base) else {
        return Ok(None);
    };
    // The command may have renamed its branch. One that it has only switched to is not this worktree's to remove.
    let first = made.resolve(&format!("refs/heads/{}", mark.branch))?;
    let branch = if first.is_some() { Some(mark.branch.clone()) } else { renamed(made, &mark.branch)? };
    let (commits, start) = (commits_made(made)?, parse_id(&mark.start));
    let state = snapshot.items().find(|state| state.ids().any(|id| *id == mark.item));
    let holder = Identity::of_worktree(made)?.holder;
    if state.is_some_and(|state| state.live(snapshot.view.now).any(|held| held.lock.holder == holder)) {
        return Ok(None);
    }
    let has_landed = !commits.is_empty()
        && state.is_none_or(|state| state.status.is_closed())
        && made.is_ancestor(first.unwrap_or(head), head)?
        && is_in_trunk(snapshot, trunk, start, head)?;
    if !has_landed {
        // A reviewer starts from work that another branch has.
        let mut others = snapshot.branches.iter().filter(|other| Some(&other.name) != branch.as_ref());
        let shared = start.filter(|start| others.any(|other| other.commits.contains(start)));
        let known: Vec<Id> = shared.into_iter().chain([trunk]).collect();
        let own: Vec<Id> = commits.into_iter().chain(first).chain([head]).collect();
        if !made.commits_between(&known, &own)?.is_empty()
            || made.git(["stash", "list", "--format=%gs"]).run()?.text().contains(&format!("n {}: ", mark.branch))
            || ignored_files(made)? != mark.ignored
        {
            return Ok(None);
        }
    }
    let dirty = made.dirty_paths()?;
    if !(dirty.is_empty() || has_only_status(snapshot, made, state, &dirty)?) || has_unpushed_submodule(made)? {
        return Ok(None);
    }
    let path = made.top()?.to_owned();
    let needs_force = !dirty.is_empty() || path.join(".gitmodules").exists();
    Ok(Some(Spent { item: mark.item, path, head, branch, has_landed, needs_force, _occupied: occupied }))
}

/// Whether the one change is the Status that a command such as `set` wrote into the task file. The ledger has that too.
fn has_only_status(snapshot: &Snapshot, made: &Repo, state: Option<&ItemState>, dirty: &[Utf8PathBuf]) -> Result<bool> {
    let (Some(placed), [path]) = (state.and_then(ItemState::placed), dirty) else { return Ok(false) };
    let committed = made.blob_at(made.tree_of(made.head()?)?, path)?;
    let (Some(status), Some(blob)) = (written::read(made)?.remove(&placed.entry.id), committed) else {
        return Ok(false);
    };
    let (names, status) = (ItemState::names([placed]), StatusChange::Set(status));
    let change = Amendment { names, status, is_in_ledger: true, ..Amendment::default() };
    let expected = amend(&made.blob(blob, path)?, path, &snapshot.view.settings.format, &[change]).ok();
    Ok(expected.is_some() && expected == made.read_file(path)?)
}

/// The checked-out branch, if it once had that name.
fn renamed(made: &Repo, old: &str) -> Result<Option<String>> {
    let Some(name) = made.current_branch()? else { return Ok(None) };
    let moves = made.git(["reflog", "show", "--format=%gs", &format!("refs/heads/{name}"), "--"]).output()?.text();
    Ok(moves.contains(&format!("renamed refs/heads/{old} ")).then_some(name))
}

/// By a merge, by a squash of `land`'s, which names the commit, or by any other that brought the same changes.
fn is_in_trunk(snapshot: &Snapshot, trunk: Id, start: Option<Id>, head: Id) -> Result<bool> {
    let repo = snapshot.history.repo;
    let Some(work) = work::work_of(&snapshot.history, trunk, head)? else { return Ok(true) };
    for id in repo.commits_between(start.as_slice(), &[trunk])? {
        if repo.commit(id)?.message.contains(&format!("Backlock-Work: {head}")) || work::has_landed(repo, id, &work)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A worktree has its own copy of each submodule's repository, which goes with it.
fn has_unpushed_submodule(made: &Repo) -> Result<bool> {
    let unpushed =
        ["submodule", "--quiet", "foreach", "--recursive", "git rev-list -1 HEAD --all --not --remotes --tags"];
    Ok(made.top()?.join(".gitmodules").exists() && !made.git(unpushed).run()?.stdout.is_empty())
}

/// With `may_push`, the remote's copies of branches that have landed go too. A failure is only a warning.
pub fn remove_spent(session: &Session, snapshot: &Snapshot, is_wanted: &dyn Fn(&ItemId) -> bool, may_push: bool) {
    let mut pushed = Vec::new();
    for each in spent(snapshot, is_wanted) {
        match session.with_clone_lock(|| remove(session.repo, snapshot.view.remote.as_deref(), &each)) {
            Ok(there) => pushed.extend(there),
            Err(error) => session.warn(format!("{} stays: {error}", each.path)),
        }
    }
    if let (Some(remote), true) = (&snapshot.view.remote, may_push && !pushed.is_empty()) {
        let copies = &format!("+refs/heads/*:refs/remotes/{remote}/*");
        let delete = Push::Overwrite { refs: &[], outdated: &pushed, copies };
        if !matches!(session.with_clone_lock(|| session.push(remote, &delete)), Ok(None)) {
            session.warn(format!("some branches that have landed could not be deleted on {remote}"));
        }
    }
}

/// Gives the remote's branch, if it has nothing more than has landed.
fn remove(repo: &Repo, remote: Option<&str>, spent: &Spent) -> Result<Option<Ref>> {
    let force = spent.needs_force.then_some("--force");
    repo.git(["worktree", "remove"]).args(force).args(["--", spent.path.as_str()]).run()?;
    let Some(branch) = &spent.branch else { return Ok(None) };
    repo.git(["branch", "--quiet", "-D", "--", branch]).in_turn_of(repo).run()?;
    files::remove(&lock_file(repo, branch)).ok();
    let (Some(remote), true) = (remote, spent.has_landed) else { return Ok(None) };
    let Some(tip) = repo.resolve(&format!("refs/remotes/{remote}/{branch}"))? else { return Ok(None) };
    Ok(repo.is_ancestor(tip, spent.head)?.then(|| Ref { name: format!("refs/heads/{branch}"), tip }))
}
