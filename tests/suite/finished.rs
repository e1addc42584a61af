//! Finished work stays finished, and nothing is stranded. Also `sweep`.

use crate::backlog::{ARCHIVE, FREE, lock};
use crate::team::{CODE, LOCK_REF, ONE, Protocol, THREE, TWO, Team, teams};
use crate::world::Repo;

/// Takes the first item, releases it with this Status and pushes the result.
fn work_on(worker: &Repo, status: &str) {
    worker.backlock("acquire BL-1 --reopen").ok();
    worker.backlock(&format!("release BL-1 --status {status}")).ok();
    worker.try_commit("Work").ok();
    worker.git("push -q origin HEAD");
}

#[test]
fn work_finished_on_a_branch_is_not_handed_out_before_it_merges() {
    for status in ["done", "rejected", "to-be-tested", "under-review"] {
        for team in teams() {
            let [ann, ben] = team.workers(["ann", "ben"]);
            work_on(&ann, status);
            team.world.at("2026-05-20T09:00:00Z");
            team.edit_trunk(|trunk| trunk.note(ONE, "The trunk changes the item, but not its Status."));
            assert_eq!((ben.offered(), ben.shown(ONE)["status"].take()), (TWO.into(), status.into()));
            ben.backlock("acquire BL-1").exits(if ["done", "rejected"].contains(&status) { 3 } else { 0 });
        }
    }
}

#[test]
fn the_fresh_trunk_decides_however_stale_the_checkout() {
    for team in teams() {
        let ann = team.worker("ann");
        team.edit_trunk(|trunk| trunk.free(ONE, "done").free(TWO, "rejected").move_item(TWO, ARCHIVE));
        ann.backlock("acquire BL-1").exits(3).says("done").says("--reopen");
        ann.backlock("acquire BL-2").exits(3).says("rejected");
        assert_eq!(ann.offered(), THREE);
    }
}

#[test]
fn reopen_takes_a_closed_item_and_a_plain_release_leaves_it_open() {
    for team in teams() {
        team.edit_trunk(|trunk| trunk.free(ONE, "done"));
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.at("09:10").backlock("acquire BL-1 --reopen").ok();
        assert_eq!(ben.shown(ONE)["status"], "in-progress");
        ben.backlock("acquire BL-1 --reopen").exits(3).says("ann-1");
        ann.backlock("check").ok();
        ann.at("09:20").backlock("release BL-1").ok();
        assert_eq!(ben.offered(), ONE);
    }
}

#[test]
fn an_old_squash_merged_branch_does_not_outrank_a_trunk_that_reopened_the_item() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        work_on(&ann, "done");
        team.world.at("10:00");
        team.squash("ann");
        team.world.at("11:00");
        team.edit_trunk(|trunk| trunk.free(ONE, "ready"));
        assert_eq!([ben.offered(), ann.offered()], [ONE, ONE]);
        ben.backlock("acquire BL-1").ok();
    }
}

#[test]
fn a_fast_clock_does_not_make_an_old_release_outrank_the_trunk() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.at("15:00").backlock("acquire BL-1").ok();
        ann.backlock("release BL-1 --status blocked").ok();
        team.world.at("10:00");
        team.edit_trunk(|trunk| trunk.free(ONE, "blocked"));
        team.edit_trunk(|trunk| trunk.free(ONE, "ready"));
        assert_eq!(ben.offered(), ONE);
    }
}

#[test]
fn a_status_set_after_the_trunks_last_change_outranks_it() {
    for team in teams() {
        let ann = team.worker("ann");
        team.world.at("09:30");
        team.edit_trunk(|trunk| trunk.free(ONE, "backlog"));
        team.edit_trunk(|trunk| trunk.free(ONE, "ready"));
        work_on(ann.at("10:00"), "done");
        team.worker("ben").backlock("acquire BL-1").exits(3);
    }
}

#[test]
fn a_branch_that_only_inherited_a_status_does_not_set_it() {
    for team in teams() {
        team.edit_trunk(|trunk| trunk.free(ONE, "blocked"));
        let [ann, ben] = team.workers(["ann", "ben"]);
        team.world.at("10:00");
        team.edit_trunk(|trunk| trunk.free(ONE, "ready"));
        ann.at("11:00").note(ONE, "A remark.").commit("Remark");
        ann.git("push -q origin ann");
        assert_eq!([ann.offered(), ben.offered()], [ONE, ONE]);
    }
}

#[test]
fn a_status_on_a_branch_deleted_from_the_remote_does_not_count() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.at("09:10").free(ONE, "done").commit("Finish by hand");
        ann.git("push -q origin ann");
        assert_eq!(ben.offered(), TWO);
        team.remote.git("branch -D ann");
        assert_eq!(ben.offered(), ONE);
    }
}

#[test]
fn in_progress_with_no_live_lock_counts_as_ready() {
    for team in teams() {
        team.edit_trunk(|trunk| trunk.free(ONE, "in-progress"));
        let [ann, ben] = team.workers(["ann", "ben"]);
        assert_eq!(ann.backlock("next --acquire --json").item_id(), ONE);
        assert_eq!(ben.offered(), TWO);
        assert_eq!(ben.at("11:01").backlock("next --acquire --json").item_id(), ONE);
    }
}

#[test]
fn a_crashed_holders_branch_does_not_reopen_what_its_successor_finished() {
    for team in teams() {
        let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
        ann.backlock("acquire BL-1").ok();
        work_on(ben.at("12:00"), "done");
        cat.at("13:00").backlock("acquire BL-1").exits(3);
        ann.backlock("refresh BL-1").exits(3);
        assert_eq!(ann.offered(), TWO);
    }
}

#[test]
fn sweep_lists_expired_locks_and_locks_on_closed_items_and_fix_clears_them() {
    for team in teams() {
        team.edit_trunk(|trunk| trunk.set(TWO, &[("Status", "done"), ("Lock", &lock("pat-desk", "20:00"))]));
        let ann = team.member("ann");
        ann.backlock("acquire BL-1 --ttl 10m").ok();
        ann.backlock("acquire BL-3").ok();
        let lead = team.member("lead");
        let before = (lead.checkout_state(), team.published());
        lead.at("10:00").backlock("sweep").says(ONE).says(TWO).never_says(THREE);
        assert_eq!((lead.checkout_state(), team.published()), before);

        lead.backlock("sweep --fix").ok();
        assert_eq!([lead.field(ONE, "Lock"), lead.field(ONE, "Status")], [FREE, "ready"]);
        assert_eq!([lead.field(TWO, "Lock"), lead.field(TWO, "Status")], [FREE, "done"]);
        assert!(ann.shown(ONE)["lock"].is_null());
        assert_eq!(lead.holder_of(THREE), "ann-1");
    }
}

#[test]
fn sweep_drops_a_ledger_record_only_once_the_trunk_has_caught_up() {
    let team = Protocol::Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ann.backlock("release BL-1 --status done").ok();
    ben.at("10:00").backlock("sweep --fix").ok();
    ben.backlock("acquire BL-1").exits(3);

    team.edit_trunk(|trunk| trunk.free(ONE, "done"));
    ben.backlock("sweep").says(ONE);
    ben.backlock("sweep --fix").ok();
    assert!(!team.remote.git(&format!("ls-tree -r {LOCK_REF}")).contains(ONE));
    ben.backlock("acquire BL-1").exits(3);
    assert_eq!(ben.logged(ONE), ["acquire ann-1", "release ann-1"]);
}

fn land(team: &Team, branch: &str, as_squash: bool) {
    if as_squash {
        team.squash(branch);
    } else {
        team.remote.git(&format!("update-ref refs/heads/main {branch}"));
    }
}

#[test]
fn an_earlier_holders_branch_does_not_undo_finished_work_by_landing() {
    for (as_squash, earlier) in [true, false].into_iter().flat_map(|how| [(how, "under-review"), (how, "to-be-tested")])
    {
        for team in teams() {
            let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
            ann.backlock("acquire BL-1").ok();
            ann.at("09:10").backlock(&format!("release BL-1 --status {earlier}")).ok();
            work_on(ben.at("09:20"), "done");
            ann.at("09:30").write(CODE, "more\n").commit("Work");
            ann.git("push -q origin HEAD");
            land(&team, "ann", as_squash);
            assert_eq!(cat.shown(ONE)["status"], "done");
            cat.backlock("acquire BL-1").exits(3);

            team.world.at("09:40");
            team.edit_trunk(|trunk| trunk.free(ONE, "blocked"));
            assert_eq!(cat.shown(ONE)["status"], "blocked");
        }
    }
}

#[test]
fn an_expired_lock_that_lands_late_does_not_put_finished_work_on_offer() {
    for as_squash in [true, false] {
        let team = Protocol::Branch.team();
        let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
        ann.backlock("acquire BL-1").ok();
        work_on(ben.at("12:00"), "done");
        team.world.at("13:00");
        land(&team, "ann", as_squash);
        assert_eq!(cat.offered(), TWO);
    }
}

#[test]
fn a_reopening_that_has_landed_outranks_the_branch_that_finished_the_item() {
    for as_squash in [true, false] {
        for team in teams() {
            let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
            work_on(&ann, "done");
            work_on(ben.at("09:20"), "under-review");
            land(&team, "ben", as_squash);
            team.remote.git("branch -D ben");
            assert_eq!(cat.shown(ONE)["status"], "under-review");
        }
    }
}

#[test]
fn a_new_hold_on_the_trunk_does_not_revive_a_finish_that_the_trunk_has_undone() {
    let team = Protocol::Branch.team();
    work_on(&team.worker("ann"), "done");
    team.squash("ann");
    team.edit_trunk(|trunk| trunk.free(ONE, "ready"));
    let ben = team.member("ben");
    ben.backlock("acquire BL-1").ok();
    ben.backlock("release BL-1").ok();
    assert_eq!(ben.by("cat-1").offered(), ONE);
}

#[test]
fn a_squash_finishes_what_another_branch_has_reopened_though_it_changes_no_status() {
    let team = Protocol::Branch.team();
    team.edit_trunk(|trunk| trunk.free(ONE, "done"));
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.at("09:10").backlock("set BL-1 --status ready").ok();
    ben.at("09:20").write("src/more.txt", "more\n").commit("Work");
    ben.git("push -q origin ben");
    ben.backlock("done BL-1").ok();
    team.world.at("09:30");
    team.squash("ben");
    team.remote.git("branch -D ben");
    team.member("cy").backlock("acquire BL-1").exits(3).warns("is done");
}
