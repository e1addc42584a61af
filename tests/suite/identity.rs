//! Who "you" are.

use std::collections::BTreeSet;

use crate::outcome::race;
use crate::team::Protocol::Branch;
use crate::team::{CODE, ONE, SETTINGS, TWO, teams};
use crate::world::Repo;

#[track_caller]
fn whoami(repo: &Repo) -> String {
    repo.backlock("whoami --json").ok().json()["holder"].as_str().unwrap().to_owned()
}

#[test]
fn the_flag_then_the_environment_then_what_was_stored_then_the_default() {
    let repo = Branch.alone();
    let default = whoami(&repo);
    repo.backlock("claim a").ok();
    repo.backlock("whoami --set stored-1").ok();
    repo.backlock("claim b").ok();
    repo.by("variable-1").backlock("claim c").ok();
    repo.by("variable-1").backlock("claim d --holder flag-1").ok();
    let expected =
        BTreeSet::from([format!("{default} a"), "stored-1 b".into(), "variable-1 c".into(), "flag-1 d".into()]);
    assert_eq!(BTreeSet::from_iter(repo.claims_shown()), expected);
    assert_eq!(repo.git("status --porcelain"), "");
}

#[test]
fn the_default_is_stable_and_differs_between_any_two_checkouts() {
    let repo = Branch.alone();
    let places = [repo.worktree("linked"), repo.clone_to("one/same"), repo.clone_to("two/same"), repo];
    let names = places.each_ref().map(whoami);
    assert_eq!(BTreeSet::from(names.clone()).len(), 4);
    assert_eq!(places.each_ref().map(|place| whoami(&place.at("12:00").cd("src"))), names);
    assert!(names.iter().all(|name| name.starts_with("tester-")), "{names:?}");
}

#[test]
fn processes_that_first_ask_at_the_same_moment_agree() {
    let clone = Branch.alone().clone_to("clone");
    let answers = race((0..8).map(|_| clone.cmd("backlock whoami")));
    assert_eq!(answers.iter().map(|answer| &answer.ok().stdout).collect::<BTreeSet<_>>().len(), 1);
}

#[test]
fn what_is_stored_belongs_to_one_worktree() {
    let repo = Branch.alone();
    let linked = repo.worktree("linked");
    let before = whoami(&repo);
    linked.backlock("whoami --set ann-1").ok();
    assert_eq!([whoami(&repo), whoami(&linked)], [before, "ann-1".into()]);
}

#[test]
fn any_user_name_gives_a_holder_that_the_rules_accept() {
    for user in ["Ann Lee", "ann@corp.example", r"CORP\ann|x", "anonymous", ""] {
        let repo = Branch.alone();
        repo.cmd("backlock acquire BL-1").env("USER", user).run().ok();
        repo.backlock("check").ok();
    }
}

#[test]
fn a_name_that_is_not_a_holder_is_refused_wherever_it_comes_from() {
    let repo = Branch.alone();
    let before = repo.checkout_state();
    for name in ["two words", "a|b", "ann@example.org", "anon-1", "a\nb"] {
        repo.cmd("backlock acquire BL-1 --holder").arg(name).run().exits(2);
        repo.by(name).backlock("acquire BL-1").exits(2).warns("BACKLOCK_HOLDER");
        repo.cmd("backlock whoami --set").arg(name).run().exits(2);
    }
    assert_eq!(repo.checkout_state(), before);
}

#[test]
fn acquiring_again_warns_under_the_default_holder() {
    for team in teams() {
        let shared = team.worker("ann").unnamed();
        let first = shared.backlock("acquire BL-1").ok().stderr.to_lowercase();
        let again = shared.backlock("acquire BL-1").ok().stderr.to_lowercase();
        assert!(!first.contains("warning") && again.contains("warning"), "{first}\n{again}");
    }
}

#[test]
fn hooks_take_every_holder_that_acted_here_for_yours_unless_one_is_given() {
    let team = Branch.team_with(&[(SETTINGS, "[rules]\nlocked-edit = \"deny\"\nclaimed-path = \"deny\"\n")]);
    let desk = team.worker("desk").unnamed();
    desk.backlock("acquire BL-1 --holder ann-1").ok();
    desk.backlock("claim src --holder ben-1").ok();
    desk.note(ONE, "Mine.").note(TWO, "Free.").write(CODE, "v2\n");
    desk.by("cat-1").try_commit("Work").fails().says("locked-edit").says("claimed-path");
    desk.try_commit("Work").ok();
    desk.worktree("linked").write(CODE, "v3\n").try_commit("Work").fails().says("claimed-path");
}

#[test]
fn a_worktrees_holder_begins_with_its_starters_name_and_does_not_grow() {
    for team in teams() {
        let mut place = team.member("ann").unnamed();
        place.backlock("whoami --set ann-laptop").ok();
        for _ in 0..2 {
            let taken = place.backlock("next --worktree --json").ok().json();
            place = place.cd(taken["worktree"]["path"].as_str().unwrap());
            assert_eq!(whoami(&place).strip_prefix("ann-laptop-").map(str::len), Some(8), "{taken}");
        }
    }
}
