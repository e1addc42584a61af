//! One holder, whoever asks and whatever the clocks say.

use crate::backlog::lock;
use crate::rules_setting::ONE;
use crate::team::{Protocol, teams};
use crate::world::{Repo, Squash};

/// Kills the command once its push has landed, having let `rival` run just before that push.
fn interrupt(repo: &Repo, args: &str, rival: &str) {
    let script = format!("is push && nth 1 && {{ ({rival}) >/dev/null 2>&1 </dev/null; git \"$@\"; kill_backlock; }}");
    assert_eq!(repo.shimmed(args, &script).run().code, None);
}

fn live_in_the_log(repo: &Repo) -> Vec<String> {
    let holds = repo.backlock("log BL-1 --timeline --json").rows("holds", &["end", "holder"]);
    holds.iter().filter_map(|row| Some(row.strip_prefix("live ")?.to_owned())).collect()
}

#[test]
fn an_interrupted_acquire_decides_its_race_when_it_is_run_again() {
    for bens_clock in ["08:59", "09:01"] {
        let team = Protocol::Branch.team();
        let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
        let now = crate::world::time(bens_clock);
        interrupt(
            &ann,
            "acquire BL-1",
            &format!("cd {:?} && BACKLOCK_NOW={now} backlock acquire BL-1 --holder ben-1", ben.root),
        );
        ann.at("09:02").backlock("acquire BL-1").exits(3).says("ben-1");
        assert_eq!((cat.holder_of(ONE), live_in_the_log(&cat)), ("ben-1".into(), vec!["ben-1".into()]));
        ben.backlock("acquire BL-1").ok();
    }
}

#[test]
fn an_interrupted_acquire_with_no_rival_is_granted_when_it_is_run_again() {
    let team = Protocol::Branch.team();
    let ann = team.worker("ann");
    interrupt(&ann, "acquire BL-1", "true");
    let pushed = team.published();
    ann.backlock("acquire BL-1").ok();
    assert_eq!(team.published(), pushed);
}

#[test]
fn a_lock_that_was_granted_is_not_given_up_for_a_later_one() {
    let team = Protocol::Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ben.at("09:10").take(ONE, "ben-1", "11:00").commit("Lock without looking");
    ben.git("push -q --no-verify -u origin HEAD");
    ann.at("09:20").backlock("acquire BL-1").ok();
    assert_eq!(ben.holder_of(ONE), "ann-1");
}

#[test]
fn a_hold_from_a_fast_clock_ends_no_lock_before_its_time() {
    for is_squashed in [false, true] {
        let team = Protocol::Branch.team();
        let [ann, ben, fast] = team.workers(["ann", "ben", "fast"]);
        fast.at("14:00").backlock("acquire BL-1").ok();
        fast.backlock("release BL-1").ok();
        if is_squashed {
            team.squash_as("fast", Squash::Host);
        }
        ann.at("09:00").backlock("acquire BL-1").ok();
        ben.at("09:05").backlock("acquire BL-1").exits(3).says("ann-1");
        assert_eq!((ben.holder_of(ONE), live_in_the_log(&ben)), ("ann-1".into(), vec!["ann-1".into()]));
        ann.code("two").commit("Work");
        ann.try_push().ok().never_says("lost-lock");
    }
}

#[test]
fn clearing_a_lock_that_only_a_fast_clock_sees_expired_frees_nothing() {
    let team = Protocol::Branch.team();
    team.member("ann").backlock("acquire BL-1").ok();
    let [ben, fast] = team.workers(["ben", "fast"]);
    fast.at("14:00").backlock("sweep --fix").ok();
    ben.at("09:05").backlock("acquire BL-1").exits(3).says("ann-1");
}

#[test]
fn an_override_ends_the_hold_that_it_names_whichever_clock_is_slow() {
    for (overridden, retaken) in [("09:12", "09:10"), ("08:50", "09:10"), ("09:12", "09:00")] {
        let team = Protocol::Branch.team();
        let ann = team.member("ann");
        ann.backlock("acquire BL-1").ok();
        ann.git("switch -qc work");
        let [ben, cat] = ["ben", "cat"].map(|name| team.member(name));
        ben.at(overridden).backlock("override BL-1 --reason away --yes").ok();
        assert_eq!(cat.holder_of(ONE), "nobody");
        ann.at(retaken).backlock("acquire BL-1").ok().never_says("already");
        ann.at("09:20").git("merge -q --no-edit origin/main");
        ann.try_push().ok().never_says("lost-lock");
        assert!(ann.field(ONE, "Lock").starts_with("ann-1@"), "{overridden}, {retaken}");
        assert_eq!((cat.holder_of(ONE), live_in_the_log(&cat)), ("ann-1".into(), vec!["ann-1".into()]));
        cat.backlock("acquire BL-1").exits(3);
    }
}

#[test]
fn the_loser_of_a_merge_does_not_inherit_the_item_from_the_winner() {
    let team = Protocol::Branch.team();
    let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
    ann.backlock("acquire BL-1").ok();
    ben.at("09:10").take(ONE, "ben-1", "11:00").commit("Lock without looking");
    ben.git("push -q --no-verify -u origin HEAD");
    ann.at("09:20").git("pull -q --no-rebase --no-edit origin ben");
    ann.git("push -q");
    ann.backlock("release BL-1").ok();
    assert_eq!((cat.holder_of(ONE), live_in_the_log(&cat)), ("nobody".into(), Vec::new()));
    ben.backlock("refresh BL-1").exits(3).says("lost").says("ann-1");
}

#[test]
fn quick_changes_of_hands_are_no_takeover() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        for args in ["acquire BL-1", "release BL-1", "acquire BL-1", "handoff BL-1 --to ben-1"] {
            ann.backlock(args).ok();
        }
        ben.backlock("release BL-1").ok();
        for repo in [&ann, &ben] {
            repo.backlock("status").ok().never_says("took it over");
            repo.backlock("refresh").never_says("took it over");
            assert_eq!((repo.holder_of(ONE), live_in_the_log(repo)), ("nobody".into(), Vec::new()));
        }
    }
}

#[test]
fn a_branch_that_ends_in_the_name_of_the_lock_ref_is_still_work() {
    let ann = crate::rules_setting::project("lock-ref = \"refs/heads/locks\"\n");
    let ben = ann.colleague("ben");
    ben.take(ONE, "ben-1", "11:00").commit("Lock");
    ben.git("push -q origin HEAD:refs/heads/feature/locks");
    ann.at("09:10").take(ONE, "ann-1", "11:00").commit("Lock");
    ann.git("fetch -q");
    ann.try_push().is_warned_by("lost-lock").says("ben-1");
}

#[test]
fn a_worktrees_branch_that_loses_its_race_is_released_where_it_cannot_be_deleted() {
    for may_delete in [true, false] {
        let team = Protocol::Branch.team();
        team.remote.git(&format!("config receive.denyDeletes {}", !may_delete));
        let [ann, ben] = team.workers(["ann", "ben"]);
        ben.overtaken("acquire BL-1 --worktree", &ann, "acquire BL-1 --holder ann-1")
            .run()
            .exits(3)
            .never_says("warning");
        ann.backlock("release BL-1").ok();
        assert_eq!(ann.holder_of(ONE), "nobody");
        assert_eq!(team.published().contains("bl-0001") || team.published().contains(ONE), !may_delete);
    }
}

#[test]
fn an_older_releases_second_acquire_within_one_second_outlasts_the_override_of_its_first() {
    let team = Protocol::Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    let first = ann.git("log -1 --format=%B");
    ben.backlock("override BL-1 --reason away --yes").ok();
    ann.commit(&format!("{first}\nBacklock-Order: {}", crate::world::time("09:00:02")));
    ann.git("push -q");
    ben.backlock("acquire BL-1").exits(3).says("ann-1");
}

#[test]
fn an_acquire_that_lands_with_no_message_does_not_undo_finished_work() {
    let team = Protocol::Branch.team();
    let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").backlock("handoff BL-1 --to ben-1").ok();
    ben.at("09:20").backlock("release BL-1 --status done").ok();
    team.world.at("09:30");
    team.squash_as("ann", Squash::Title);
    assert_eq!(cat.at("15:00").shown(ONE)["status"], "done");
}

#[test]
fn a_push_does_not_warn_of_a_hold_that_its_own_branch_had_ended() {
    let team = Protocol::Branch.team();
    let [ann, fast] = team.workers(["ann", "fast"]);
    fast.at("14:00").backlock("acquire BL-1").ok();
    ann.at("09:00").backlock("override BL-1 --of fast-1 --reason stuck --yes").ok();
    fast.at("16:30").backlock("acquire BL-1").ok();
    fast.at("16:40").backlock("release BL-1").ok();
    ann.at("15:00").backlock("acquire BL-1").ok();
    ann.code("two").commit("Work");
    ann.try_push().ok().never_says("lost-lock");
}

#[test]
fn an_overlap_that_a_squash_has_made_doubtful_is_called_so() {
    let team = Protocol::Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").backlock("release BL-1 --status to-be-tested").ok();
    ben.at("09:20").backlock("acquire BL-1").ok();
    team.world.at("09:30");
    team.squash_as("ann", Squash::Host);
    team.remote.git("branch -D ann");
    ben.git("fetch -q --prune");
    ben.code("two").commit("Work");
    ben.try_push().ok().says("may overlap that of ann-1");
}

#[test]
fn an_earlier_hold_of_your_own_does_not_hide_that_the_lock_has_gone() {
    let team = Protocol::Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").backlock("handoff BL-1 --to ben-1").ok();
    ben.at("09:05").backlock("handoff BL-1 --to ann-1").ok();
    ann.at("09:20").backlock("handoff BL-1 --to cat-1").ok();
    ben.git("fetch -q");
    ben.code("two").commit("Work");
    ben.by("ann-1").try_push().ok().says("has gone to cat-1");
}

#[test]
fn a_merge_keeps_the_lock_that_the_finisher_took_again_on_another_branch() {
    let team = Protocol::Branch.team();
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").backlock("release BL-1 --status to-be-tested").ok();
    ann.git("switch -q --no-track -c testing origin/main");
    ann.at("09:20").backlock("acquire BL-1").ok();
    ann.git("merge -q --no-edit ann");
    assert_eq!([ann.field(ONE, "Status"), ann.field(ONE, "Lock")], ["to-be-tested".into(), lock("ann-1", "11:20")]);
}
