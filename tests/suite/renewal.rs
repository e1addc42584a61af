//! A lock does not lapse silently under someone who is working.

use crate::team::{CODE, LOCK_REF, ONE, Protocol, TWO, teams};

#[test]
fn a_push_renews_the_locks_of_its_worktree_and_shortens_none() {
    let team = Protocol::Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ann.backlock("acquire BL-2 --ttl 8h").ok();
    ann.at("10:40").write(CODE, "v2\n").commit("Work");
    ann.worktree("other").unnamed().git("push -q origin HEAD");
    assert_eq!(ben.expiry_of(ONE), "11:00");
    ann.unnamed().try_git("push -q origin HEAD").ok().says("renewed your lock on BL-0001").never_says("warning");
    assert_eq!([ben.expiry_of(ONE), ben.expiry_of(TWO)], ["12:40", "17:00"]);
    assert_eq!(ben.logged("BL-1"), ["acquire ann-1", "refresh ann-1"]);
}

#[test]
fn a_push_soon_after_writes_nothing_and_a_renewal_moves_no_tracking_branch() {
    let team = Protocol::Shared.team();
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    let (ledger, trunk) = (team.remote.git(&format!("rev-parse {LOCK_REF}")), ann.git("rev-parse origin/main"));
    team.edit_trunk(|host| host.write(CODE, "v3\n"));
    ann.at("09:05").git("push -q origin HEAD");
    assert_eq!(team.remote.git(&format!("rev-parse {LOCK_REF}")), ledger);
    ann.at("10:00").try_git("push -q origin HEAD:again").ok().says("renewed");
    assert_eq!(ann.git("rev-parse origin/main"), trunk);
}

#[test]
fn a_renewal_that_is_denied_does_not_stop_the_push() {
    let team = Protocol::Shared.team();
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    team.protect(LOCK_REF);
    ann.at("10:50").try_git("push -q origin HEAD").ok().says("could not update the ledger").says("expires in 10m");
}

#[test]
fn a_push_does_not_take_back_a_lock_that_was_taken_over() {
    let team = Protocol::Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ben.at("11:30").backlock("acquire BL-1").ok();
    ann.try_git("push -q origin HEAD").says("ben-1").never_says("renewed");
    assert_eq!(ben.holder_of(ONE), "ben-1");
}

#[test]
fn a_commit_warns_of_an_expiry_until_the_lock_is_refreshed_or_released() {
    for team in teams() {
        let ann = team.worker("ann");
        ann.backlock("acquire BL-1").ok();
        team.while_remote_is_away(|| {
            ann.at("10:00").append(CODE, "a\n").try_commit("Work").ok().never_says("your lock");
            ann.at("10:50").append(CODE, "b\n").try_commit("Work").ok().warns("lock on BL-0001 expires in 10m");
            ann.at("11:10").append(CODE, "c\n").try_commit("Work").ok().warns("lock on BL-0001 expired at");
            ann.by("ben-1").append(CODE, "d\n").try_commit("Work").ok().never_says("your lock");
        });
        ann.backlock("refresh").ok();
        ann.append(CODE, "e\n").try_commit("Work").ok().never_says("your lock");
        ann.backlock("release BL-1").ok();
        ann.at("14:00").append(CODE, "f\n").try_commit("Work").ok().never_says("your lock");
    }
}

#[test]
fn under_branch_a_push_only_warns() {
    let team = Protocol::Branch.team();
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    ann.at("10:50").write(CODE, "v2\n").commit("Work");
    ann.try_git("push -q").ok().warns("expires in 10m");
    assert_eq!(ann.expiry_of(ONE), "11:00");
}
