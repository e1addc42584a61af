//! A sealed world for one test: its own HOME, git config and clock, and any number of repositories.
//!
//! Commands are written as they would be typed, `repo.git("commit -m 'Two words'")`, but no shell runs them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, fs};

use tempfile::TempDir;

use crate::outcome::{Cmd, Outcome};

pub const BINARY: &str = env!("CARGO_BIN_EXE_backlock");

/// The day on which every test plays out. The clock starts at 09:00 UTC.
pub const DAY: &str = "2026-05-04";

const GIT_CONFIG: &str = "\
[user]\n name = Tester\n email = tester@example.invalid
[init]\n defaultBranch = main
[gc]\n auto = 0
[maintenance]\n auto = false
[receive]\n autogc = false
[core]\n fsync = none
";

/// `"14:00"` as a Lock writes it. A time that already has its date is left alone.
pub fn time(clock: &str) -> String {
    if clock.contains('T') { clock.to_owned() } else { format!("{DAY}T{clock}Z") }
}

#[derive(Clone)]
pub struct World(Arc<Sealed>);

struct Sealed {
    root: PathBuf,
    now: Mutex<String>,
    _folder: TempDir,
}

impl Default for World {
    fn default() -> World {
        World::new()
    }
}

impl World {
    pub fn new() -> World {
        let folder = tempfile::Builder::new().prefix("backlock-test-").tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let world = World(Arc::new(Sealed { root, now: Mutex::default(), _folder: folder }));
        world.folder("home").write(".gitconfig", GIT_CONFIG);
        world.folder("templates/hooks");
        world.at("09:00");
        world
    }

    /// Sets the clock of git and backlock alike, to `"14:00"`, `"14:00:30"` or a whole RFC 3339 time.
    pub fn at(&self, clock: &str) {
        *self.0.now.lock().unwrap() = if clock.len() == 5 { time(&format!("{clock}:00")) } else { time(clock) };
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.root.join(name)
    }

    /// A plain folder, made if need be.
    pub fn folder(&self, name: &str) -> Repo {
        fs::create_dir_all(self.path(name)).unwrap();
        Repo { world: self.clone(), root: self.path(name), holder: None }
    }

    /// An empty repository, made with these options of `git init`.
    pub fn init(&self, name: &str, options: &str) -> Repo {
        let repo = self.folder(name);
        repo.git(&format!("init -q {options}"));
        repo
    }

    /// A repository whose `main` has one commit with these files.
    pub fn repo(&self, name: &str, files: &[(&str, &str)]) -> Repo {
        let repo = self.init(name, "");
        for (path, text) in files {
            repo.write(path, text);
        }
        repo.commit("Start");
        repo
    }

    pub fn git_is_at_least(&self, major: u32, minor: u32) -> bool {
        let version = self.folder("home").git("version");
        let mut numbers = version.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
        (numbers.next().unwrap(), numbers.next().unwrap()) >= (major, minor)
    }

    fn environment(&self) -> Vec<(&str, OsString)> {
        let now = self.0.now.lock().unwrap().clone();
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = Path::new(BINARY).parent().map(Path::to_owned).into_iter().chain(env::split_paths(&inherited));
        let mut variables = vec![
            ("PATH", env::join_paths(folders).unwrap()),
            ("HOME", self.path("home").into()),
            ("USER", "tester".into()),
            ("LC_ALL", "C".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_TEMPLATE_DIR", self.path("templates").into()),
            ("GIT_CEILING_DIRECTORIES", self.0.root.clone().into()),
            ("GIT_EDITOR", "true".into()),
            ("GIT_AUTHOR_DATE", now.clone().into()),
            ("GIT_COMMITTER_DATE", now.clone().into()),
            ("BACKLOCK_NOW", now.into()),
        ];
        // Windows needs the first five to start programs; the last is for coverage runs.
        for name in ["SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "LLVM_PROFILE_FILE"] {
            variables.extend(env::var_os(name).map(|value| (name, value)));
        }
        variables
    }
}

/// A folder of the world, usually a repository, and who is acting in it.
#[derive(Clone)]
pub struct Repo {
    pub world: World,
    pub root: PathBuf,
    holder: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Squash {
    /// With git's own message, which quotes each commit and its date.
    Git,
    /// As a host does it: the messages, oldest first, and no dates.
    Host,
    Title,
}

impl Repo {
    /// Sets the whole world's clock.
    pub fn at(&self, clock: &str) -> &Repo {
        self.world.at(clock);
        self
    }

    /// The same folder, with `BACKLOCK_HOLDER` set.
    pub fn by(&self, holder: &str) -> Repo {
        Repo { holder: Some(holder.to_owned()), ..self.clone() }
    }

    /// The same folder, with no holder given.
    pub fn unnamed(&self) -> Repo {
        Repo { holder: None, ..self.clone() }
    }

    pub fn cd(&self, folder: impl AsRef<Path>) -> Repo {
        Repo { root: self.root.join(folder), ..self.clone() }
    }

    /// A command line, such as `"backlock acquire BL-1"`, ready to run here.
    pub fn cmd(&self, line: &str) -> Cmd {
        let words = shlex::split(line).unwrap_or_else(|| panic!("unbalanced quotes in {line}"));
        let mut command = Command::new(if words[0] == "backlock" { BINARY } else { &words[0] });
        command.args(&words[1..]).current_dir(&self.root).env_clear().envs(self.world.environment());
        command.envs(self.holder.iter().map(|holder| ("BACKLOCK_HOLDER", holder)));
        let place = self.root.strip_prefix(&self.world.0.root).unwrap_or(&self.root).display();
        Cmd::new(format!("[{}] {place}$ {line:.300}", self.world.0.now.lock().unwrap()), command)
    }

    pub fn backlock(&self, args: &str) -> Outcome {
        self.cmd(&format!("backlock {args}")).run()
    }

    pub fn try_git(&self, args: &str) -> Outcome {
        self.cmd(&format!("git {args}")).run()
    }

    /// Runs git, which must succeed, and returns its output without the last line break.
    #[track_caller]
    pub fn git(&self, args: &str) -> String {
        self.try_git(args).ok().stdout.trim_end().to_owned()
    }

    /// Commits everything, with the hooks.
    pub fn try_commit(&self, message: &str) -> Outcome {
        self.git("add -A");
        self.cmd("git commit -q --allow-empty -m").arg(message).run()
    }

    /// Commits everything, as a clone without the hooks would.
    #[track_caller]
    pub fn commit(&self, message: &str) {
        self.git("add -A");
        self.cmd("git commit -q --no-verify --allow-empty -m").arg(message).run().ok();
    }

    /// Commits a branch's changes as one, unjudged.
    #[track_caller]
    pub fn squash(&self, branch: &str, how: Squash) {
        let messages = self.git(&format!("log --reverse '--format=* %B' HEAD..{branch}"));
        self.git(&format!("merge -q --squash {branch}"));
        let commit = self.cmd("git commit -q --no-verify --allow-empty --allow-empty-message");
        match how {
            Squash::Git => commit.arg("--no-edit").run().ok(),
            Squash::Host => commit.arg("-m").arg(format!("Land {branch}\n\n{messages}")).run().ok(),
            Squash::Title => commit.arg("-m").arg(format!("Land {branch}")).run().ok(),
        };
    }

    #[track_caller]
    pub fn head(&self) -> String {
        self.git("rev-parse HEAD")
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Repo {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn append(&self, path: &str, text: &str) -> &Repo {
        self.write(path, fs::read_to_string(self.path(path)).unwrap_or_default() + text)
    }

    /// Writes an executable shell script, such as a hook.
    pub fn script(&self, path: &str, body: &str) -> &Repo {
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        #[cfg(unix)]
        fs::set_permissions(self.path(path), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    pub fn remove(&self, path: &str) -> &Repo {
        fs::remove_file(self.path(path)).unwrap();
        self
    }

    #[track_caller]
    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        String::from_utf8_lossy(&self.bytes(path)).into_owned()
    }

    /// Makes the bare repository `remote.git` from this one, and makes it this one's `origin`.
    pub fn publish(&self) -> Repo {
        let remote = self.world.folder("remote.git");
        self.cmd("git clone -q --bare .").arg(&remote.root).run().ok();
        remote.git("remote remove origin");
        self.cmd("git remote add origin").arg(&remote.root).run().ok();
        self.git("fetch -q origin");
        self.git("remote set-head origin --auto");
        self.git("branch -q --set-upstream-to origin/main main");
        remote
    }

    pub fn clone_to(&self, name: &str) -> Repo {
        self.clone_with(name, "")
    }

    /// A clone made with these options of `git clone`. `--depth` and `--filter` need `--no-local`.
    pub fn clone_with(&self, name: &str, options: &str) -> Repo {
        let clone = self.world.folder(name);
        clone.cmd(&format!("git clone -q {options}")).arg(&self.root).arg(".").run().ok();
        clone
    }

    /// A linked worktree on a new branch of the same name.
    pub fn worktree(&self, name: &str) -> Repo {
        let worktree = self.world.folder(name);
        self.cmd(&format!("git worktree add -q -b {name}")).arg(&worktree.root).run().ok();
        worktree
    }
}
