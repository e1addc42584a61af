//! `--worktree` where the hooks live in the working tree, and in a submodule.
#![cfg(unix)]

use crate::outcome::Outcome;
use crate::team::Protocol::Shared;
use crate::team::{CODE, ONE, TWO, teams};
use crate::world::Repo;

/// What husky 9 generates and has git ignore, with backlock's line in the project's scripts.
fn set_up_husky(repo: &Repo) {
    repo.write(".husky/_/.gitignore", "*").git("config core.hooksPath .husky/_");
    repo.write(".husky/_/h", "s=${0%/*/*}/${0##*/}\n[ ! -f \"$s\" ] || sh -e \"$s\" \"$@\"\n");
    for hook in ["pre-commit", "pre-push", "post-merge", "post-rewrite"] {
        repo.script(&format!(".husky/_/{hook}"), ". \"${0%/*}/h\"");
    }
    repo.backlock("install --project-hooks").ok();
}

fn acquire(repo: &Repo) -> (Outcome, Repo) {
    let outcome = repo.backlock("acquire BL-1 --worktree --json");
    let worktree = repo.cd(outcome.ok().json()["worktree"]["path"].as_str().unwrap());
    (outcome, worktree)
}

fn commit_a_bundle(worktree: &Repo) -> Outcome {
    worktree.write(CODE, "v2\n").take(TWO, "ann-1", "11:00").try_commit("Code and a lock")
}

#[test]
fn under_husky_the_worktree_has_the_hooks() {
    let ann = Shared.team().member("ann");
    set_up_husky(&ann);
    ann.commit("Use husky");
    ann.git("push -q");
    let (outcome, worktree) = acquire(&ann);
    outcome.never_says("warning");
    assert_eq!(worktree.git("status --porcelain"), "");
    commit_a_bundle(&worktree).fails().says(TWO);
}

#[test]
fn hooks_that_are_not_on_the_trunk_yet_are_missed_aloud() {
    let ann = Shared.team().member("ann");
    set_up_husky(&ann);
    let (outcome, worktree) = acquire(&ann);
    // Where git has config hooks, they serve every worktree.
    if commit_a_bundle(&worktree).succeeded() {
        outcome.warns(".husky/pre-commit");
    } else {
        outcome.never_says("warning");
    }
}

#[test]
fn a_submodules_worktree_goes_beside_the_outermost_superproject() {
    for team in teams() {
        let add = |to: &Repo, url: &str, path: &str| {
            to.git(&format!("-c protocol.file.allow=always submodule add -q {url} {path}"));
            to.commit("Add a submodule");
        };
        add(&team.world.repo("middle", &[]), "../remote.git", "libs/shop");
        let outer = team.world.repo("outer", &[]);
        add(&outer, "../middle", "middle");
        outer.git("-c protocol.file.allow=always submodule update -q --init --recursive");
        let shop = outer.cd("middle/libs/shop").by("ann-1");
        shop.backlock("install").ok();
        let (_, worktree) = acquire(&shop);
        assert_eq!(outer.git("status --porcelain"), "");
        assert_eq!(worktree.root, team.world.path("outer-middle-shop-bl-0001"));
        worktree.backlock("release BL-1 --status done").ok();
        assert_eq!([&worktree, &shop].map(|tree| tree.field(ONE, "Status")), ["done", "ready"]);
    }
}

#[test]
fn settings_that_are_not_on_the_trunk_yet_are_missed_aloud() {
    let ann = crate::world::World::new().repo("ann", &[("TODO.md", "- [ ] Wash it\n")]);
    ann.publish();
    ann.backlock("init").ok();
    ann.backlock("next --worktree").ok().warns("the trunk has no .backlock.toml");
}

#[test]
fn tasks_whose_names_do_not_fit_get_branches_of_their_own() {
    let path = "specs/001-user-authentication-and-session-management/tasks.md";
    let settings = (crate::team::SETTINGS, "backlog = [\"TODO.md\", \"specs/*/tasks.md\"]\n");
    let files =
        [settings, (path, "- [ ] T001 [P] One\n- [ ] T002 [P] Two\n"), ("TODO.md", "- [ ] Вход\n- [ ] Выход\n")];
    let ann = Shared.team_with(&files).member("ann");
    let names = ["T001", "T002", "Вход", "Выход"];
    for (number, name) in names.iter().enumerate() {
        let taken = ann.backlock(&format!("acquire {name} --worktree --json")).json();
        let worktree = ann.cd(taken["worktree"]["path"].as_str().unwrap());
        worktree.write(CODE, name).commit(&format!("Work {number}"));
        worktree.backlock(&format!("release {name}")).ok();
    }
    for (number, name) in names.iter().enumerate() {
        let shown = ann.backlock(&format!("show {name}"));
        assert_eq!(shown.says(&format!("Work {number}")).stdout.matches("Work ").count(), 1);
    }
}

#[test]
fn what_was_given_up_in_a_worktree_goes_behind_the_others() {
    let ann = Shared.team().member("ann").unnamed();
    acquire(&ann).1.backlock("release BL-1").ok();
    assert_eq!(ann.offered(), TWO);
}
