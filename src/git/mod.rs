//! The repository. gix reads and writes objects and reads refs; the git program does the network, ref and index
//! updates, and whatever gix cannot see (reftable refs, quarantined and promised objects). Everything leaves this
//! module as plain data.

mod caller;
mod cat_file;
mod command;
mod index_tree;
mod location;
mod merge_tree;
mod network;
mod objects;
mod refs;
mod refspecs;
mod requests;
mod trace;
mod trees;
mod walk;
mod worktree;

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;

pub use caller::{QUEUED_VARIABLE, author_time, is_amending, is_dry_run, is_in_hook};
use camino::{Utf8Path, Utf8PathBuf};
pub use command::{Git, Output};
use gix::odb::pack::cache::lru::StaticLinkedList;
pub use merge_tree::{FileMerge, PlainMerger};
pub use network::{Cause, Push, PushFailure, Remote};
pub use objects::Signature;
pub use refs::{Ref, Trunk, USUAL_TRUNKS, is_ref_name};
pub use requests::{Advance, Pushed};
use rustc_hash::{FxHashMap, FxHashSet};
pub use trees::{FileChange, TreeFile};
pub use walk::NewestFirst;
pub use worktree::{Scan, Staged};

use crate::system::files;
use crate::values::{Context, Error, Result, Time};
pub use crate::values::{Id, parse_id, short};

/// In a worktree's git folder: the branch that stands in for the trunk there.
const BASE_FILE: &str = "backlock/base";
/// In the git folder of the worktree that `land` tests in.
pub const SCRATCH_MARK: &str = "backlock/scratch";

pub struct Repo {
    gix: gix::Repository,
    top: Option<Utf8PathBuf>,
    git_dir: Utf8PathBuf,
    common_dir: Utf8PathBuf,
    /// The folder that the command was typed in.
    start: Utf8PathBuf,
    base: Option<String>,
    reftable: bool,
    may_fetch_objects: bool,
    /// Variables for every git that is started here.
    environment: &'static [(&'static str, &'static str)],
    commits: RefCell<FxHashMap<Id, Rc<Commit>>>,
    shallow: OnceCell<FxHashSet<Id>>,
    cat_file: RefCell<Option<cat_file::CatFile>>,
}

#[derive(Debug)]
pub struct Commit {
    pub id: Id,
    pub tree: Id,
    /// Empty for a root commit, and at the boundary of a shallow clone.
    pub parents: Vec<Id>,
    /// Whether the commit has parents that this shallow clone lacks.
    pub is_boundary: bool,
    pub author: String,
    pub authored: Time,
    pub committed: Time,
    pub message: String,
}

impl Repo {
    /// The repository of the current folder, or the one that git's environment names inside a hook.
    pub fn discover() -> Result<Self> {
        let start = std::env::current_dir().context("read the current folder")?;
        Repo::new(gix::discover_with_environment_overrides(&start), &start)
    }

    /// The repository at `folder`, whatever the environment says.
    pub fn open(folder: &Utf8Path) -> Result<Self> {
        Repo::new(gix::discover(folder), folder.as_std_path())
    }

    fn new(found: gix::Result<gix::Repository>, start: &Path) -> Result<Self> {
        let mut gix = found.map_err(|cause| {
            let folder = start.display();
            if cause.is_not_found() {
                return Error::usage(format!("{folder} is not in a git repository"))
                    .hint("Run backlock inside the repository that holds your backlog.");
            }
            Error::input(format!("cannot open the git repository at {folder}: {}", cause.probable_cause()))
        })?;
        gix.object_cache_size_if_unset(8 << 20);
        // A pack stores a version as a change to another, and without this each is built up from the start of its chain.
        gix.objects.set_pack_cache(|| Box::new(StaticLinkedList::<64>::new(16 << 20)));
        let absolute = |path: &Path| {
            let real = dunce::canonicalize(path).context(format_args!("open {}", path.display()))?;
            Utf8PathBuf::try_from(real).map_err(|_| Error::input(format!("the path {} is not UTF-8", path.display())))
        };
        // Where the git folder lies apart, a hook gets only GIT_DIR, and then git takes the current folder for the top.
        let implied = std::env::var_os("GIT_DIR").map(|_| start);
        // A linked worktree of a bare repository has a working tree, though its settings say that it is bare.
        let is_bare = gix.is_bare() && gix.git_dir() == gix.common_dir();
        Ok(Repo {
            top: if is_bare { None } else { gix.workdir().or(implied).map(absolute).transpose()? },
            git_dir: absolute(gix.git_dir())?,
            common_dir: absolute(gix.common_dir())?,
            start: absolute(start)?,
            base: std::fs::read_to_string(gix.git_dir().join(BASE_FILE)).ok(),
            // gix opens a reftable repository without complaint and then sees no refs in it.
            reftable: gix.config_snapshot().string("extensions.refStorage").is_some_and(|kind| kind != "files"),
            may_fetch_objects: true,
            environment: &[],
            commits: RefCell::default(),
            shallow: OnceCell::new(),
            cat_file: RefCell::default(),
            gix,
        })
    }

    /// Keeps a partial clone from fetching the objects that it lacks.
    pub fn offline(mut self) -> Self {
        self.may_fetch_objects = false;
        self
    }

    /// Keeps git, SSH and the credential manager from asking at a terminal that belongs to another program.
    pub fn unattended(mut self) -> Self {
        self.environment =
            &[("GIT_TERMINAL_PROMPT", "0"), ("SSH_ASKPASS_REQUIRE", "force"), ("GCM_INTERACTIVE", "never")];
        self
    }

    /// Has a branch of the remote stand in for the trunk, as `--base` asks.
    pub fn on_base(mut self, branch: Option<&str>) -> Self {
        self.base = branch.map(str::to_owned);
        self
    }

    pub fn base(&self) -> Option<&str> {
        self.base.as_deref()
    }

    /// Makes this base that of every command in a new worktree.
    pub fn pass_base_to(&self, made: &Repo) -> Result<()> {
        self.base.iter().try_for_each(|base| files::write(&made.git_dir.join(BASE_FILE), base.as_bytes()))
    }

    pub fn is_scratch(&self) -> bool {
        self.git_dir.join(SCRATCH_MARK).exists()
    }

    pub fn is_bare(&self) -> bool {
        self.top.is_none()
    }

    /// The top of the working tree.
    pub fn top(&self) -> Result<&Utf8Path> {
        self.top
            .as_deref()
            .ok_or_else(|| Error::usage("this is a bare repository, and the command needs a working tree"))
    }

    /// Where git runs: the top or, in a bare repository, the git folder.
    pub fn root(&self) -> &Utf8Path {
        self.top.as_ref().unwrap_or(&self.git_dir)
    }

    /// The top of the clone's first worktree or, where the git folder lies apart, of this one.
    pub fn clone_folder(&self) -> &Utf8Path {
        let first = self.common_dir.parent().filter(|_| self.common_dir.file_name() == Some(".git"));
        first.or(self.top.as_deref()).unwrap_or(&self.common_dir)
    }

    /// This worktree's own git folder.
    pub fn git_dir(&self) -> &Utf8Path {
        &self.git_dir
    }

    /// The git folder that all of the clone's worktrees share.
    pub fn common_dir(&self) -> &Utf8Path {
        &self.common_dir
    }

    /// The folder that the command was typed in.
    pub fn start(&self) -> &Utf8Path {
        &self.start
    }

    /// The folder that the command was typed in, relative to the top.
    pub fn prefix(&self) -> &Utf8Path {
        self.top.as_ref().and_then(|top| self.start.strip_prefix(top).ok()).unwrap_or("".into())
    }

    /// The clone's other worktrees that can still be opened, but for the scratch one, which has nobody's work.
    pub fn other_worktrees(&self) -> Vec<Repo> {
        let linked = self.gix.worktrees().unwrap_or_default().into_iter().filter_map(|each| each.base().ok());
        let main = self.gix.main_repo().ok().and_then(|main| main.workdir().map(Path::to_owned));
        let opened = linked.chain(main).filter_map(|top| Repo::new(gix::open(&top), &top).ok());
        opened.filter(|other| other.git_dir != self.git_dir && !other.is_scratch()).collect()
    }

    /// The clone's other worktree that an absolute path lies in. It may itself lie inside this one.
    pub fn other_worktree_at(&self, path: &Utf8Path) -> Option<Repo> {
        let top = path.ancestors().find(|folder| folder.join(".git").exists())?;
        let other = if Some(top) == self.top.as_deref() { None } else { Repo::open(top).ok() };
        other.filter(|other| other.common_dir == self.common_dir && other.git_dir != self.git_dir)
    }

    /// A git setting, as it was when the repository was opened.
    pub fn config(&self, key: &str) -> Option<String> {
        self.gix.config_snapshot().string(key).map(|value| value.to_string())
    }

    pub fn config_flag(&self, key: &str) -> bool {
        self.gix.config_snapshot().boolean(key).unwrap_or(false)
    }

    /// The git program, set to run in this repository.
    pub fn git<S: AsRef<std::ffi::OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        self.environment.iter().fold(Git::at(self.root()).args(args), |git, (name, value)| git.env(name, value))
    }
}
