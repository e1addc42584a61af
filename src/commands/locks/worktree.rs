//! `--worktree`: a branch from the fresh trunk, a folder beside the clone, and a holder of its own.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::release::{self, Release};
use crate::commands::Session;
use crate::git::{Git, Id, Repo};
use crate::install;
use crate::model::ItemReport;
use crate::model::hand_in::slug;
use crate::observe::View;
use crate::store::identity::{self, Identity, Source};
use crate::store::settings;
use crate::system::files;
use crate::values::{Context, Error, Holder, ItemId, Result};

const FOLDER_SETTING: &str = "backlock.worktrees";
const INCLUDE_FILE: &str = ".worktreeinclude";

#[derive(Clone, Debug, Serialize)]
pub struct Worktree {
    pub path: Utf8PathBuf,
    pub branch: String,
    pub holder: Holder,
}

pub struct NewWorktree {
    pub identity: Identity,
    tag: String,
    /// The folder goes beside this path, and is named after it.
    home: Utf8PathBuf,
}

impl NewWorktree {
    pub fn plan(session: &Session) -> Result<Self> {
        let (repo, tag) = (session.repo, identity::random_tag());
        let home = home(repo)?;
        let beside =
            home.parent().ok_or_else(|| Error::input(format!("there is no folder beside {home} for a worktree")))?;
        // Found out now, a folder that cannot be written costs no lock.
        tempfile::tempfile_in(beside)
            .map_err(|cause| Error::input(format!("cannot make a worktree in {beside}: {cause}")))?;
        let identity = match session.me.is_given() {
            true => session.me.clone(),
            false => Identity { holder: session.me.offspring(&[&tag])?, source: Source::Stored },
        };
        Ok(NewWorktree { identity, tag, home })
    }

    pub fn branch_name(&self, id: &ItemId) -> String {
        format!("{}-{}", slug(id), self.tag)
    }

    fn folder(&self, id: &ItemId) -> Utf8PathBuf {
        let named = |end: String| Utf8PathBuf::from(format!("{}-{end}", self.home));
        if named(slug(id)).symlink_metadata().is_err() { named(slug(id)) } else { named(self.branch_name(id)) }
    }

    /// `lock_commit` is the commit that the `branch` protocol has pushed for the new branch. `work` is what was handed
    /// in for the item before.
    pub fn make(
        &self,
        session: &Session,
        items: &[ItemReport],
        already_held: &[ItemId],
        lock_commit: Option<Id>,
        work: Option<Id>,
    ) -> Result<Worktree> {
        let first = &items.first().ok_or_else(|| Error::usage("name an item"))?.id;
        let (path, branch) = (self.folder(first), self.branch_name(first));
        let worktree = Worktree { path, branch, holder: self.identity.holder.clone() };
        add(session, &worktree, lock_commit, work).inspect_err(|_| {
            let ids = items.iter().map(|item| item.id.clone()).filter(|id| !already_held.contains(id)).collect();
            if let Err(error) = release::release(session, &Release { ids, ..Release::default() }) {
                session.warn(format!("the lock of {} stays until it expires: {error}", worktree.holder));
            }
        })?;
        Ok(worktree)
    }
}

fn add(session: &Session, worktree: &Worktree, lock_commit: Option<Id>, work: Option<Id>) -> Result<()> {
    let (Worktree { path, branch, holder }, repo, view) = (worktree, session.repo, View::last_known(session.repo)?);
    let start = lock_commit.or(work).or(view.trunk.map(|trunk| trunk.tip));
    let start = start.map_or("HEAD".to_owned(), |commit| commit.to_string());
    let git = repo.git(["worktree", "add", "--quiet", "--no-track", "-b", branch, "--", path.as_str(), &start]);
    // A post-checkout hook that fails does not undo the worktree.
    match git.in_turn_of(repo).run() {
        Err(error) if !path.join(".git").is_file() => return Err(error),
        added => session.warn_if_failed(added.map(drop)),
    }
    if let (Some(remote), Some(_)) = (view.remote, lock_commit) {
        repo.set_upstream(branch, &remote)?;
    }
    let made = Repo::open(path)?;
    repo.pass_base_to(&made)?;
    session.warn_if_failed(copy_included(repo, path));
    identity::store(&made, Some(holder))?;
    identity::remember(&made, holder)?;
    identity::note_offspring(repo, holder)?;
    let file = settings::FILE;
    if repo.top().is_ok_and(|top| top.join(file).is_file()) && !path.join(file).is_file() {
        session.warn(format!(
            "the trunk has no {file} yet, so backlock will not work as it does here in {path}. Push that file to the \
             trunk, and merge the trunk there."
        ));
    }
    // The worktree is fit for work without its hooks.
    session.warn_if_failed(install::carry_hooks(repo, &made).map(drop));
    Ok(())
}

/// The path that the clone's worktrees are named after, and go beside.
pub fn home(repo: &Repo) -> Result<Utf8PathBuf> {
    let clone = repo.clone_folder();
    if repo.config(FOLDER_SETTING).is_none_or(|folder| folder.is_empty()) {
        return outside_superprojects(clone);
    }
    let folder = clone.join(repo.git(["config", "--type=path", FOLDER_SETTING]).run()?.text());
    std::fs::create_dir_all(&folder).context(format_args!("make {folder}, which {FOLDER_SETTING} names"))?;
    Ok(files::real(&folder).join(clone.file_name().unwrap_or_default()))
}

/// Copies the ignored files that `.worktreeinclude` lists, such as `.env`, from this checkout.
pub fn copy_included(repo: &Repo, to: &Utf8Path) -> Result<()> {
    let Some(top) = repo.top().ok().filter(|top| top.join(INCLUDE_FILE).is_file()) else { return Ok(()) };
    let listed = repo.git(["ls-files", "-z", "--others", "--ignored", "--exclude-from", INCLUDE_FILE]).run()?.stdout;
    // What the worktree's own rules do not ignore would be committed there, or tested though no commit has it.
    let ignored = Git::at(to).args(["check-ignore", "-z", "--stdin"]).input(listed).output()?.text();
    for path in ignored.split_terminator('\0').filter(|path| top.join(path).is_file()) {
        let copy = to.join(path);
        std::fs::create_dir_all(copy.parent().unwrap_or(to))
            .and_then(|()| std::fs::copy(top.join(path), &copy))
            .context(format_args!("copy {path} to {to}"))?;
    }
    Ok(())
}

/// A folder beside a submodule would lie in the superproject's working tree. For `shop/libs/cart` this gives
/// `shop-cart`, which need not exist.
fn outside_superprojects(home: &Utf8Path) -> Result<Utf8PathBuf> {
    let above = Git::at(home).args(["rev-parse", "--show-superproject-working-tree"]).output()?.text();
    if !home.ancestors().skip(1).any(|folder| folder == Utf8Path::new(&above)) {
        return Ok(home.to_owned());
    }
    Ok(format!("{}-{}", outside_superprojects(above.as_ref())?, home.file_name().unwrap_or_default()).into())
}
