//! `acquire --on-branch`: locks of those who may push only their own branch, in a project that uses the ledger.

use crate::backlog::FILE;
use crate::team::Protocol::{Branch, Shared};
use crate::team::{CODE, LOCK_REF, ONE, SETTINGS, TWO, Team};
use crate::world::{Repo, Squash};

/// Its remote denies `bot` all but its own branch.
fn confined(team: &Team) -> Repo {
    let rule = "case $BACKLOCK_HOLDER:$1 in bot-1:refs/heads/bot) ;; bot-1:*) echo 'not yours' >&2; exit 1;; esac";
    team.remote.script("hooks/update", rule);
    team.worker("bot")
}

#[test]
fn a_confined_agent_takes_keeps_and_finishes_an_item_with_no_push_to_the_ledger() {
    for settings in ["", "write-back = \"sync\"\n"] {
        let team = Shared.team_with(&[(SETTINGS, settings)]);
        let (bot, ann) = (confined(&team), team.worker("ann"));
        ann.backlock("acquire BL-1").ok();
        ann.backlock("release BL-1 --status ready").ok();
        let ledger = team.remote.git(&format!("rev-parse {LOCK_REF}"));
        bot.backlock("acquire BL-1").exits(4).says("--on-branch");
        bot.backlock("acquire BL-1 --on-branch").ok().warns("advisory");
        bot.backlock("acquire BL-1 --on-branch").ok().says("already yours");
        ann.backlock("acquire BL-1").exits(3).says("bot-1").says("(advisory)");
        ann.backlock("status").ok().says("(advisory)");
        assert_eq!((ann.offered().as_str(), &ann.shown(ONE)["lock"]["advisory"]), (TWO, &true.into()));

        bot.at("10:00").backlock("refresh").ok();
        assert_eq!(ann.expiry_of(ONE), "12:00");
        bot.write(CODE, "v2\n").commit("Work");
        bot.git("push -q");
        bot.backlock("done BL-1").ok();
        assert_eq!((ann.holder_of(ONE).as_str(), &ann.shown(ONE)["status"]), ("nobody", &"under-review".into()));
        bot.backlock("check --range origin/main..HEAD").ok();
        team.squash("bot");
        assert_eq!(ann.shown(ONE)["status"], "done");
        assert_eq!(team.remote.git(&format!("rev-parse {LOCK_REF}")), ledger);
    }
}

#[test]
fn next_takes_one_and_release_gives_it_back_even_from_a_new_clone_or_after_expiry() {
    let team = Shared.team();
    let (bot, ann) = (confined(&team), team.worker("ann"));
    ann.backlock("acquire BL-1").ok();
    bot.backlock("acquire BL-1 --on-branch").exits(3).says("ann-1");
    assert_eq!(bot.backlock("next --on-branch --ttl 5m --json").item_id(), TWO);
    let again = team.member_with("again", "--branch bot").by("bot-1");
    again.at("09:30").backlock("refresh BL-2").ok();
    assert_eq!(ann.holder_of(TWO), "bot-1");
    again.backlock("release BL-2 --note 'Too hard.'").ok();
    assert_eq!(ann.offered(), TWO);
    ann.backlock("acquire BL-2").ok();
}

#[test]
fn it_takes_over_an_expired_lock_of_the_ledger_and_the_ledger_takes_over_its_own() {
    let team = Shared.team();
    let (bot, ann) = (confined(&team), team.worker("ann"));
    ann.backlock("acquire BL-1 --ttl 5m").ok();
    bot.at("09:10").backlock("acquire BL-1 --on-branch --ttl 5m").ok().says("ann-1");
    ann.backlock("refresh BL-1").exits(3).says("bot-1");
    ann.at("09:20").backlock("acquire BL-1").ok();
    assert_eq!(ann.shown(ONE)["lock"]["place"], "ledger");
    bot.backlock("refresh BL-1").exits(3).says("ann-1");
}

#[test]
fn of_two_racers_the_one_in_the_ledger_keeps_it() {
    let [bot, ann] = Shared.team().workers(["bot", "ann"]);
    bot.overtaken("acquire BL-1 --on-branch", &ann, "acquire BL-1 --holder ann-1").run().exits(3).says("ann-1");
    assert_eq!((bot.holder_of(ONE).as_str(), bot.field(ONE, "Lock").as_str()), ("ann-1", "—"));
    // The ledger's writer looks only once, so both are granted.
    ann.overtaken("acquire BL-2", &bot, "acquire BL-2 --on-branch --holder bot-1").run().ok();
    assert!(bot.field(TWO, "Lock").starts_with("bot-1@"));
    bot.backlock("refresh BL-2").exits(3).says("ann-1");
}

#[test]
fn others_break_it_in_the_ledger_and_its_holder_can_move_it_there() {
    let team = Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1 BL-2 --on-branch").ok();
    let head = ben.head();
    ben.backlock("override BL-1 --reason stuck --yes").ok();
    assert_eq!((ben.head(), ben.holder_of(ONE).as_str()), (head, "nobody"));
    ann.backlock("refresh BL-1").exits(3).says("stuck");

    ann.backlock("acquire BL-2").ok().never_says("advisory");
    assert_eq!(ben.shown(TWO)["lock"]["place"], "ledger");
    let head = ann.head();
    ann.backlock("acquire BL-2 --on-branch").ok().says("already yours").never_says("advisory");
    assert_eq!(ann.head(), head);
}

#[test]
fn it_stays_on_the_branch_after_a_squash_has_taken_it_to_the_trunk() {
    for how in [Squash::Git, Squash::Host] {
        let team = Shared.team();
        let (bot, ann) = (confined(&team), team.worker("ann"));
        bot.backlock("acquire BL-1 --on-branch").ok();
        team.squash_as("bot", how);
        bot.backlock("release BL-1").ok();
        assert_eq!(ann.holder_of(ONE), "nobody");
    }
}

#[test]
fn a_lock_typed_by_hand_is_still_off_the_ref() {
    let ann = Shared.team().worker("ann");
    ann.backlock("acquire BL-1 --on-branch").ok();
    ann.write(FILE, ann.read(FILE).replacen("| Lock | — |", "| Lock | ann-1@2026-05-04T11:00Z |", 1));
    ann.try_commit("Take it").fails().says("lock-off-ref");
}

#[test]
fn with_a_worktree_it_goes_on_the_new_branch_and_under_branch_the_flag_changes_nothing() {
    let team = Shared.team();
    let taken = team.member("ann").backlock("next --on-branch --worktree --json").ok().json();
    assert_eq!(taken["item"]["lock"]["place"], format!("branch {}", taken["worktree"]["branch"].as_str().unwrap()));
    assert_eq!(team.remote.git("for-each-ref refs/locks"), "");
    let ann = Branch.team().worker("ann");
    ann.backlock("acquire BL-1 --on-branch").ok();
    assert!(!ann.git("log -1").contains("Advisory"));
}
