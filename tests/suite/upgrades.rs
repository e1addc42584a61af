//! The hooks and the driver after the program that installed them has gone.
#![cfg(unix)]

use std::{env, fs};

use crate::setup::*;
use crate::world::Repo;

const SPARE: &str = ".git/backlock/bin/backlock";

/// A clone that was set up from this folder of a cache, which has been emptied since.
fn installed_from_cache(folder: &str) -> Repo {
    let repo = fresh();
    repo.world.folder("cache/venv").write("pyvenv.cfg", "");
    install_from_copy(&repo, &format!("cache/{folder}"), "");
    repo.commit("Set up backlock");
    fs::remove_dir_all(repo.world.path("cache")).unwrap();
    repo
}

#[test]
fn a_cache_of_npx_or_uvx_can_be_emptied() {
    for folder in ["node_modules/backlock-linux-x64/bin", "venv/bin"] {
        let repo = installed_from_cache(folder);
        diverge(&repo);
        git_on_short_path(&repo, "merge other").ok().never_says("missing");
        let linked = repo.worktree("linked");
        bundle(&linked).git("add -A");
        git_on_short_path(&linked.cd("src"), "commit -m Bundle").fails().says("bundled-lock");
    }
}

#[test]
fn the_spare_comes_before_a_launcher_and_after_a_program_on_path() {
    let repo = installed_from_cache("venv/bin");
    let launcher = repo.world.folder("launcher");
    launcher.script("backlock", "echo launched");
    let path = env::join_paths([launcher.root].into_iter().chain(env::split_paths(&short_path()))).unwrap();
    bundle(&repo).git("add -A");
    repo.cmd("git commit -m Bundle").env("PATH", path).run().fails().says("bundled-lock").never_says("launched");
    repo.script(SPARE, "echo outdated").try_git("commit -m Bundle").fails().says("bundled-lock").never_says("outdated");
}

#[test]
fn a_program_in_a_lasting_place_needs_no_spare() {
    let repo = installed_from_cache("venv/bin");
    let spare = shlex::try_quote(repo.path(SPARE).to_str().unwrap()).unwrap().into_owned();
    repo.cmd(&format!("{spare} install")).run().ok();
    assert!(repo.path(SPARE).exists());
    repo.backlock("install").ok();
    assert!(!repo.path(SPARE).exists());
}

#[test]
fn doctor_names_a_launcher_that_agents_would_start() {
    let repo = fresh();
    install(&repo, "--agents");
    let launcher = repo.world.folder("launcher");
    launcher.script("backlock", "exit 1");
    let path = env::join_paths([launcher.root].into_iter().chain(env::split_paths(&short_path()))).unwrap();
    repo.cmd("backlock doctor").env("PATH", path).run().says("on PATH is the script");
}
