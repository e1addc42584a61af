//! `Closes`, `Fixes` and `Resolves` in the trunk's messages.

use crate::backlog::FILE;
use crate::landing::{Button, chain};
use crate::team::{CODE, ONE, Protocol, SETTINGS, TWO, Team, teams, teams_with};
use crate::world::Repo;

/// Ann takes the first item, and her branch lands at 09:30 with her lock still live.
fn close(team: &Team, button: Button) -> Repo {
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    ann.write(CODE, "v2\n").commit("Export\n\nFixes BL-1");
    ann.git("push -q -u origin HEAD");
    assert_eq!(ann.status_of(ONE), "in-progress");
    team.world.at("09:30");
    team.press(button, "ann", if let Button::Squash = button { "Export. Closes BL-0001 (#7)" } else { "Merge" });
    ann
}

fn say(team: &Team, message: &str) {
    team.host.git("pull -q --ff-only");
    team.host.commit(message);
    team.host.git("push -q --no-verify");
}

#[test]
fn it_finishes_the_item_frees_its_lock_and_readies_its_dependants() {
    for button in [Button::Merge, Button::Rebase, Button::Squash] {
        for team in teams_with(&[(FILE, &chain())]) {
            let (ann, ben) = (close(&team, button), team.newcomer("ben"));
            assert_eq!([ben.status_of(ONE), ben.holder_of(ONE), ben.offered()], ["done", "nobody", TWO], "{button:?}");
            assert_eq!(ben.logged("BL-1"), ["acquire ann-1", "release ann-1"]);
            ann.backlock("release BL-1").ok();
            ben.at("15:00").backlock("acquire BL-1").exits(3);
        }
    }
}

#[test]
fn a_lock_taken_to_reopen_it_stands_even_within_the_same_second() {
    for team in teams() {
        close(&team, Button::Merge);
        let [ben, cy] = team.workers(["ben", "cy"]);
        ben.backlock("acquire BL-1 --reopen").ok().never_says("lost");
        cy.at("09:31").backlock("acquire BL-1 --reopen").exits(3).says("ben-1");
        assert_eq!(cy.status_of(ONE), "in-progress");
        assert_eq!(cy.logged("BL-1"), ["acquire ann-1", "release ann-1", "acquire ben-1"]);
        ben.backlock("release BL-1").ok();
        assert_eq!(cy.status_of(ONE), "ready");
    }
}

#[test]
fn a_revert_reopens_it_and_a_revert_of_that_closes_it_again() {
    for (button, options) in [(Button::Merge, "-m 1"), (Button::Squash, "")] {
        for team in teams() {
            close(&team, button);
            let ben = team.member("ben");
            for (options, status, offered) in [(options, "ready", ONE), ("", "done", TWO)] {
                team.host.git(&format!("revert --no-edit {options} HEAD"));
                team.host.git("push -q --no-verify");
                assert_eq!([ben.status_of(ONE), ben.offered()], [status, offered], "{button:?}");
            }
        }
    }
}

#[test]
fn a_revert_that_kept_only_its_title_reopens_an_item_that_the_file_calls_done() {
    let team = Protocol::Shared.team();
    close(&team, Button::Squash);
    team.edit_trunk(|host| host.set(ONE, &[("Status", "done")]));
    say(&team, "Revert \"Export. Closes BL-0001\" (#8)");
    assert_eq!(team.member("ben").offered(), ONE);
}

#[test]
fn a_status_that_the_trunk_sets_later_stands() {
    let team = Protocol::Shared.team();
    close(&team, Button::Squash);
    team.edit_trunk(|host| host.set(ONE, &[("Status", "done")]));
    team.edit_trunk(|host| host.set(ONE, &[("Status", "ready")]));
    assert_eq!(team.member("ben").offered(), ONE);
}

/// Someone who was behind merges the trunk into a commit of their own, and pushes that as the trunk.
fn merge_the_trunk_and_push(behind: &Repo, merge: &str) {
    behind.at("10:00").write("other.txt", "other\n").commit("Other work");
    behind.git("fetch -q");
    behind.git(merge);
    behind.git("push -q origin HEAD:main");
}

const MERGES_OF_THE_TRUNK: [&str; 2] = ["pull -q --no-rebase --no-edit", "merge -q --no-edit origin/main"];

#[test]
fn a_merge_of_the_trunk_does_not_close_it_again() {
    for merge in MERGES_OF_THE_TRUNK {
        for team in teams() {
            let behind = team.member("cy");
            team.world.at("09:10");
            say(&team, "Closes BL-1 and BL-2");
            team.world.at("09:20");
            team.edit_trunk(|host| host.set(TWO, &[("Status", "blocked")]));
            team.worker("ann").backlock("acquire BL-1 --reopen").ok();
            merge_the_trunk_and_push(&behind, merge);
            let ben = team.newcomer("ben");
            assert_eq!(
                [ben.status_of(ONE), ben.holder_of(ONE), ben.status_of(TWO)],
                ["in-progress", "ann-1", "blocked"]
            );
            assert_eq!(ben.logged("BL-1"), ["acquire ann-1"]);
        }
    }
}

#[test]
fn a_merge_of_the_trunk_under_any_subject_undoes_nothing_that_was_said_since() {
    let team = Protocol::Shared.team_with(&[(SETTINGS, "write-back = \"sync\"\n")]);
    let (behind, ann) = (team.member("cy"), team.worker("ann"));
    team.world.at("09:10");
    say(&team, "Closes BL-1");
    team.edit_trunk(|host| host.set(TWO, &[("Status", "blocked")]));
    ann.at("09:20").backlock("acquire BL-1 --reopen").ok();
    ann.backlock("set BL-2 --status rejected").ok();
    merge_the_trunk_and_push(&behind, "merge -q -m 'Catch up' origin/main");
    let ben = team.newcomer("ben");
    assert_eq!([ben.status_of(ONE), ben.holder_of(ONE), ben.status_of(TWO)], ["in-progress", "ann-1", "rejected"]);
}

#[test]
fn an_id_means_the_item_that_had_it_in_the_closing_commit_though_a_merge_brings_that_later() {
    let list = |first: &str, second: &str| format!("- [ ] AB-1 {first}\n- [ ] AB-2 {second}\n");
    let settings = "write-back = \"sync\"\nbacklog = [\"TODO.md\"]\n";
    let team = Protocol::Shared.team_with(&[(SETTINGS, settings), ("TODO.md", &list("Wash the van", "Buy soap"))]);
    let behind = team.member("cy");
    team.edit_trunk(|host| host.write("TODO.md", list("Buy soap", "Wash the van")));
    say(&team, "Closes AB-1");
    merge_the_trunk_and_push(&behind, "merge -q -m 'Catch up' origin/main");
    assert_eq!(["AB-1", "AB-2"].map(|id| behind.status_of(id)), ["done", "ready"]);
}

#[test]
fn one_that_was_reverted_ends_no_later_lock_however_the_trunk_is_merged() {
    for merge in [MERGES_OF_THE_TRUNK[0], "merge -q -m 'Catch up' origin/main"] {
        for team in teams() {
            let behind = team.member("cy");
            team.host.at("09:10").write(CODE, "v2\n");
            say(&team, "Closes BL-1");
            team.host.git("revert --no-edit HEAD");
            team.host.git("push -q --no-verify");
            team.worker("ann").at("09:20").backlock("acquire BL-1").ok();
            merge_the_trunk_and_push(&behind, merge);
            team.worker("ben").backlock("acquire BL-1").exits(3).says("ann-1");
        }
    }
}

#[test]
fn an_older_lock_that_lands_afterwards_does_not_reopen_it() {
    for button in [Button::Merge, Button::Rebase, Button::Squash] {
        let team = Protocol::Branch.team();
        team.worker("ann").backlock("acquire BL-1").ok();
        team.world.at("09:30");
        say(&team, "Closes BL-1");
        team.press(button, "ann", "Other work");
        team.edit_trunk(|host| host.note(TWO, "A remark."));
        assert_eq!(team.newcomer("ben").at("15:00").offered(), TWO, "{button:?}");
    }
}

#[test]
fn an_older_release_that_lands_afterwards_does_not_reopen_it() {
    let team = Protocol::Branch.team();
    team.member("ann").backlock("acquire BL-1").ok();
    team.worker("ben").by("ann-1").backlock("release BL-1").ok();
    team.world.at("09:30");
    say(&team, "Closes BL-1");
    team.press(Button::Merge, "ben", "Other work");
    assert_eq!(team.newcomer("cy").offered(), TWO);
}

#[test]
fn a_command_can_set_the_status_that_the_file_has_had_all_along() {
    for team in teams() {
        say(&team, "Closes BL-1");
        team.member("ann").at("09:10").backlock("set BL-1 --status ready").ok();
        assert_eq!(team.member("ben").offered(), ONE);
    }
}

#[test]
fn a_local_id_counts_if_it_names_one_task() {
    let files = [
        (SETTINGS, "backlog = [\"specs/*/tasks.md\"]\n"),
        ("specs/a/tasks.md", "- [ ] T001 Export\n- [ ] T002 Import\n- [ ] T003 Zip\n"),
        ("specs/b/tasks.md", "- [ ] T001 Log in\n- [ ] T002 Log out\n"),
    ];
    let team = Protocol::Shared.team_with(&files);
    say(&team, "Closes T001, b/T002 and T003");
    let mut done = team.member("ben").backlock("status --all --json").rows("items", &["status", "id"]);
    done.retain(|row| row.starts_with("done"));
    assert_eq!(done, ["done a/T003", "done b/T002"]);
}

#[test]
fn what_is_kept_of_a_long_trunk_follows_new_commits_and_a_rewrite() {
    let team = Protocol::Shared.team();
    let start = team.host.head();
    say(&team, "Closes BL-1");
    let commit = "commit refs/heads/main\ncommitter A <a@b> 1777885200 +0000\ndata 4\nWork\n";
    let stream = format!("{commit}from {}\n{}", team.host.head(), commit.repeat(300));
    team.remote.cmd("git fast-import --quiet").stdin(stream).run().ok();
    let ben = team.member("ben");
    assert_eq!(ben.status_of(ONE), "done");
    assert!(ben.path(".git/backlock/cache/history").exists());
    say(&team, "Closes BL-2");
    assert_eq!([ben.status_of(ONE), ben.status_of(TWO)], ["done", "done"]);
    team.remote.git(&format!("update-ref refs/heads/main {start}"));
    assert_eq!(ben.status_of(ONE), "ready");
}

#[test]
fn a_task_stays_closed_when_it_is_reworded_or_moved() {
    let files = [
        (SETTINGS, "backlog = [\"TODO.md\", \"specs/*/tasks.md\"]\n"),
        ("TODO.md", "- [ ] Wash the van\n- [ ] Dry the van\n"),
        ("specs/a/tasks.md", "- [ ] T001 Export the orders\n- [ ] T002 Import the stock\n- [ ] T003 Test the login\n"),
    ];
    let team = Protocol::Shared.team_with(&files);
    say(&team, "Closes TODO/wash-the-van, T001 and T003");
    let done = |name: &str| {
        let mut rows = team.member(name).backlock("status --all --json").rows("items", &["status", "id"]);
        rows.retain(|row| row.starts_with("done"));
        rows.sort();
        rows
    };
    // The closed T003 becomes T002. The new T003 is other work, with much the same words.
    let later = "- [ ] T001 Export the orders as CSV\n- [ ] T002 Test the login\n- [ ] T003 Test the logout\n";
    team.edit_trunk(|host| host.write("specs/a/tasks.md", later));
    assert_eq!(done("ben"), ["done TODO/wash-the-van", "done a/T001", "done a/T002"]);
    team.edit_trunk(|host| host.remove("specs/a/tasks.md").write("specs/b/tasks.md", files[2].1));
    assert_eq!(done("cy"), ["done TODO/wash-the-van", "done b/T001", "done b/T003"]);
}

#[test]
fn a_shallow_clone_says_that_it_may_miss_one() {
    let team = Protocol::Shared.team();
    say(&team, "Closes BL-1");
    say(&team, "Other work");
    let cy = team.member_with("cy", "--no-local --depth 1");
    for command in ["next", "acquire BL-2"] {
        cy.backlock(command).ok().warns("git fetch --unshallow");
    }
}
