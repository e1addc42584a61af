//! The ledger outlives a host, follows the remote's trunk, and holds only the present.

use crate::backlog::FILE;
use crate::team::{CODE, LOCK_REF, ONE, Protocol, THREE, TWO, Team};
use crate::truth::{landed, team};

impl Team {
    pub fn records(&self) -> String {
        self.remote.git(&format!("ls-tree -r --name-only {LOCK_REF} -- items waiting"))
    }
}

#[test]
fn a_ledger_that_has_vanished_grants_nothing_until_a_copy_restores_it() {
    let team = team();
    let ann = landed(&team, "BL-1");
    ann.backlock("acquire BL-2").ok();
    ann.backlock("new 'Gift cards' --body Text").ok();
    let ben = team.member("ben");
    ben.backlock("status").ok();
    team.remote.git(&format!("update-ref -d {LOCK_REF}"));
    for _ in 0..2 {
        ben.backlock("acquire BL-3").exits(2).warns("backlock restore");
        ben.git("gc -q --prune=now");
    }
    ben.backlock("status").ok().warns(LOCK_REF);
    assert_eq!([ben.status_of(ONE), ben.holder_of(TWO)], ["done", "ann-1"]);
    ben.backlock("restore").ok().says("restored");
    let cy = team.member("cy");
    assert_eq!([cy.status_of(ONE), cy.holder_of(TWO)], ["done", "ann-1"]);
    cy.backlock("show BL-4").ok().says("Gift cards");
    ann.backlock("acquire BL-3").ok();
}

#[test]
fn a_ledger_that_went_back_and_was_written_again_is_merged_with_the_copy() {
    let team = team();
    team.remote.backlock("install --server").ok();
    let ann = team.member("ann");
    ann.backlock("claim docs").ok();
    let old = team.remote.git(&format!("rev-parse {LOCK_REF}"));
    for command in ["acquire BL-1", "new First", "claim src"] {
        ann.backlock(command).ok();
    }
    team.remote.git(&format!("update-ref {LOCK_REF} {old}"));
    let ben = team.member("ben");
    for command in ["acquire BL-2", "new Second", "claim tests"] {
        ben.backlock(command).ok();
    }
    ann.backlock("refresh").exits(2).warns("has gone back");
    ann.backlock("restore").ok();
    assert_eq!([ben.holder_of(ONE), ben.holder_of(TWO)], ["ann-1", "ben-1"]);
    assert_eq!(ben.claims_shown().len(), 3);
    // Both were given one ID, so the second gets a fresh one once the trunk has the first.
    for _ in 0..2 {
        ben.backlock("sync --push").ok();
    }
    let synced = team.remote.git(&format!("show main:{FILE}"));
    assert!(synced.contains("First") && synced.contains("Second"), "{synced}");
}

#[test]
fn a_loss_that_one_person_accepts_is_accepted_everywhere() {
    let team = team();
    let [ann, ben] = ["ann", "ben"].map(|name| team.member(name));
    for _ in 0..2 {
        ann.backlock("acquire BL-1").ok();
        ben.backlock("status").ok();
        team.remote.git(&format!("update-ref -d {LOCK_REF}"));
        ann.backlock("restore --accept-loss").ok();
        assert_eq!(ben.holder_of(ONE), "nobody");
    }
    ben.backlock("acquire BL-1").ok();
    assert_eq!(ben.git("for-each-ref refs/backlock/former").lines().count(), 2);
}

#[test]
fn a_fresh_clone_grants_nothing_if_the_trunk_shows_that_there_was_a_ledger() {
    let team = team();
    landed(&team, "BL-1").backlock("sync --push").ok();
    team.remote.git(&format!("update-ref -d {LOCK_REF}"));
    let cy = team.member("cy");
    for command in ["acquire BL-2", "restore"] {
        cy.backlock(command).exits(2).warns("--accept-loss");
    }
    cy.backlock("restore --accept-loss").ok();
    cy.backlock("acquire BL-2").ok();
}

#[test]
fn a_sync_before_the_first_lock_is_no_sign_of_a_loss() {
    let team = team();
    team.host.commit("Closes BL-1");
    team.host.git("push -q --no-verify");
    team.member("ann").backlock("sync --push").ok().says(ONE);
    team.member("ben").backlock("acquire BL-2").ok();
}

#[test]
fn a_mirror_push_may_not_delete_the_ledger() {
    let team = team();
    let ann = team.member("ann");
    ann.backlock("acquire BL-1").ok();
    ann.try_git("push --mirror origin").fails().warns("mirror");
    assert_eq!(team.records(), "items/BL-0001");
    team.world.init("backup", "--bare");
    ann.git("push -q --mirror ../backup");
}

#[test]
fn the_trunk_is_what_the_remotes_head_names_now() {
    let team = team();
    let ann = team.member("ann");
    ann.backlock("new 'Gift cards'").ok();
    let main = team.remote.git("rev-parse main");
    team.remote.git("branch develop main");
    team.remote.git("symbolic-ref HEAD refs/heads/develop");
    ann.backlock("sync --push").ok().says("develop");
    assert_eq!(team.remote.git("rev-parse main"), main);
    assert!(team.remote.git(&format!("show develop:{FILE}")).contains("Gift cards"));
}

#[test]
fn a_renamed_default_branch_leaves_no_broken_ref() {
    let team = team();
    let ann = team.member("ann");
    team.remote.git("branch --move main develop");
    ann.backlock("status").ok();
    assert_eq!(ann.git("rev-parse --abbrev-ref origin/HEAD"), "origin/develop");
}

#[test]
fn a_record_goes_once_the_trunk_has_caught_up() {
    let team = team();
    let ann = landed(&team, "BL-1");
    ann.backlock("acquire BL-2").ok();
    assert_eq!(team.records(), "items/BL-0001\nitems/BL-0002");
    ann.backlock("sync --push").ok();
    assert_eq!(team.records(), "items/BL-0002");
    ann.backlock("set BL-3 --status rejected").ok();
    team.edit_trunk(|host| host.set(THREE, &[("Status", "rejected")]));
    ann.backlock("release BL-2").ok();
    assert_eq!(team.records(), "items/BL-0002");
}

#[test]
fn one_name_in_two_clones_is_two_parties() {
    let team = team();
    let [one, other] = ["ann", "ben"].map(|name| team.member(name).by("bot"));
    one.backlock("acquire BL-1").ok();
    one.worktree("inner").by("bot").backlock("acquire BL-1").ok();
    other.backlock("acquire BL-1").exits(3).warns("backlock refresh BL-0001");
    other.at("09:10").backlock("refresh BL-1").ok();
    other.backlock("acquire BL-1").ok();
    one.backlock("acquire BL-1").exits(3);
}

#[cfg(unix)]
#[test]
fn a_push_with_no_answer_is_unknown_and_is_not_done_twice() {
    let team = team();
    let ann = team.member("ann");
    let late = "is push && { printf '%s\\n' \"$@\" | tail -1 >.git/late; echo 'the remote end hung up unexpectedly' >&2; exit 128; }";
    ann.shimmed("new 'Gift cards'", late).run().exits(4).warns("unknown").never_says("nothing changed");
    ann.git(&format!("push -q --no-verify origin {}", ann.read(".git/late").trim()));
    ann.backlock("new 'Gift cards'").ok().says("BL-0004");
    assert_eq!(team.records(), "waiting/000001");
    ann.backlock("new 'Gift cards'").ok().says("BL-0005");
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_not_blamed_on_rights() {
    let full = "is push && { echo 'remote: fatal: write error: No space left on device' >&2; exit 1; }";
    team().member("ann").shimmed("acquire BL-1", full).run().exits(4).warns("disk").never_says("right to push");
}

#[test]
fn uninstall_tells_of_what_waits_for_a_sync() {
    let ann = team().member("ann");
    ann.backlock("new 'Gift cards'").ok();
    ann.backlock("uninstall").ok().warns("BL-0004").warns("sync --push");
}

#[test]
fn the_refs_of_sessions_that_are_over_go_with_the_next_heartbeat() {
    let team = team();
    let ann = team.member("ann");
    ann.write(CODE, "changed\n").backlock("heartbeat --once").ok();
    ann.backlock("say Hello --to ben-1").ok();
    let refs = || team.remote.git("for-each-ref refs/presence").lines().count();
    assert_eq!(refs(), 2);
    team.member("ben").at("2026-05-20T09:00:00Z").backlock("heartbeat --once").ok();
    assert_eq!(refs(), 1);
}

#[test]
fn a_branch_that_the_remote_lacks_is_no_trunk_to_push_to_or_tidy_by() {
    let team = team();
    let ann = team.member("ann");
    ann.backlock("new 'Gift cards'").ok();
    ann.backlock("sync --commit").ok();
    ann.write(".env", "secret\n").commit("Do not push");
    let new = team.world.init("new", "--bare");
    ann.git("remote set-url origin ../new");
    ann.backlock("restore").ok();
    ann.backlock("sync --push").exits(2).warns("no trunk");
    ann.backlock("acquire BL-1").ok();
    assert_eq!(new.git("for-each-ref refs/heads"), "");
    assert!(new.git(&format!("ls-tree -r --name-only {LOCK_REF}")).contains("waiting/"));
}

#[test]
fn the_ledger_of_a_repository_goes_along_to_its_first_remote() {
    let ann = Protocol::Shared.alone().by("ann-1");
    ann.backlock("acquire BL-1").ok();
    let remote = ann.world.init("remote", "--bare");
    ann.git("remote add origin ../remote");
    ann.git("push -q origin main");
    ann.by("ben-1").backlock("acquire BL-1").exits(2).warns("backlock restore");
    ann.backlock("restore").ok();
    assert!(remote.git(&format!("show {LOCK_REF}:items/{ONE}")).contains("ann-1"));
}

#[test]
fn doctor_tells_of_a_lost_ledger_and_uninstall_keeps_the_last_copy() {
    let team = team();
    let ann = team.member("ann");
    ann.backlock("new 'Gift cards'").ok();
    team.remote.git(&format!("update-ref -d {LOCK_REF}"));
    ann.backlock("doctor").exits(1).says("backlock restore");
    for command in ["uninstall", "install", "restore", "doctor"] {
        ann.backlock(command).ok();
    }
    team.member("ben").backlock("show BL-4").ok().says("Gift cards");
}

#[test]
fn the_server_lets_a_restore_give_a_lock_back_to_whoever_had_it_first() {
    let team = team();
    team.remote.backlock("install --server").ok();
    // The server goes by the real clock.
    let ago = |seconds| (chrono::Utc::now() - chrono::Duration::seconds(seconds)).format("%FT%TZ").to_string();
    let [ann, ben] = ["ann", "ben"].map(|name| team.member(name));
    ann.at(&ago(60)).backlock("claim docs").ok();
    let old = team.remote.git(&format!("rev-parse {LOCK_REF}"));
    for (clone, seconds) in [(&ann, 60), (&ben, 0)] {
        team.world.at(&ago(seconds));
        team.remote.git(&format!("update-ref {LOCK_REF} {old}"));
        clone.backlock("acquire BL-1").ok();
        clone.backlock("claim src").ok();
    }
    ann.backlock("restore").ok();
    assert_eq!(ben.holder_of(ONE), "ann-1");
}
