//! What the tests of `install`, `uninstall` and `doctor` share: ways to see that git reaches backlock, and snapshots.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::backlog::{FILE, backlog, has_markers};
use crate::outcome::Outcome;
use crate::world::{BINARY, Repo, World};

/// A repository with a backlog, where backlock is not installed.
pub fn fresh() -> Repo {
    World::new().repo("repo", &[(FILE, &backlog(2)), ("src/app.txt", "v1\n")])
}

/// Installs with these options, and commits what that wrote.
#[track_caller]
pub fn install(repo: &Repo, options: &str) {
    repo.backlock(&format!("install {options}")).ok();
    repo.commit("Set up backlock");
}

/// Leaves a lock and a change to code in the working tree, which no hook lets through as one commit.
pub fn bundle(repo: &Repo) -> &Repo {
    repo.take("BL-0001", "ann-1", "11:00").append("src/app.txt", "bundled\n")
}

#[track_caller]
pub fn assert_commits_are_judged(repo: &Repo) {
    bundle(repo).try_commit("Bundle").fails().says("bundled-lock");
    repo.git("reset -q --hard");
}

/// Leaves the branch `other` and this one each with a new item, which only the driver can merge.
pub fn diverge(repo: &Repo) {
    repo.git("switch -q -c other");
    repo.file_item("BL-0003", "Theirs").commit("File theirs");
    repo.git("switch -q -");
    repo.file_item("BL-0004", "Ours").commit("File ours");
}

#[track_caller]
pub fn assert_driver_merges(repo: &Repo) {
    diverge(repo);
    repo.try_git("merge other").ok();
    let merged = repo.backlog();
    assert!(merged.contains("Theirs") && merged.contains("Ours") && !has_markers(&merged), "{merged}");
}

/// A PATH with git and without backlock, as a GUI client has.
pub fn short_path() -> OsString {
    let name = Path::new(BINARY).file_name().unwrap();
    let path = env::var_os("PATH").unwrap();
    env::join_paths(env::split_paths(&path).filter(|folder| !folder.join(name).exists())).unwrap()
}

pub fn git_on_short_path(repo: &Repo, args: &str) -> Outcome {
    repo.cmd(&format!("git {args}")).env("PATH", short_path()).run()
}

/// Installs from a copy of the binary in the world's folder of this name, and returns the copy's path.
#[track_caller]
pub fn install_from_copy(repo: &Repo, folder: &str, options: &str) -> PathBuf {
    let copy = repo.world.folder(folder).path(&format!("backlock{}", env::consts::EXE_SUFFIX));
    // By another process: a program cannot be run while any thread's child still has it open for writing.
    repo.cmd("cp").arg(BINARY).arg(&copy).run().ok();
    let program = shlex::try_quote(copy.to_str().unwrap()).unwrap();
    repo.cmd(&format!("{program} install {options}")).env("PATH", short_path()).run().ok();
    copy
}

/// Every file, link and folder below `folder`, with its permissions and contents.
pub fn snapshot(folder: &Repo) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    let mut pending = vec![folder.root.clone()];
    while let Some(path) = pending.pop() {
        let about = path.symlink_metadata().unwrap();
        let contents = if about.is_symlink() {
            format!("link to {}", path.read_link().unwrap().display())
        } else if about.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            "folder".to_owned()
        } else {
            fs::read(&path).unwrap().escape_ascii().to_string()
        };
        found.insert(path, format!("{:?} {contents}", about.permissions()));
    }
    found
}

/// Asserts that `action` leaves everything below `folder` as it was.
#[track_caller]
pub fn assert_unchanged_by(folder: &Repo, action: impl FnOnce()) {
    let before = snapshot(folder);
    action();
    let after = snapshot(folder);
    for path in before.keys().chain(after.keys()) {
        assert_eq!(before.get(path), after.get(path), "{}", path.display());
    }
}
