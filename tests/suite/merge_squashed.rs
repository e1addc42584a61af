//! A squash that keeps only a title loses the acquire time, and must not hand the item to the wrong holder.

use crate::backlog::{has_markers, lock};
use crate::landing::Button;
use crate::outcome::Outcome;
use crate::team::{CODE, ONE, Protocol};
use crate::world::Repo;

/// Ann acquires at 14:00 and is squashed at 14:30. Ben types a lock, and merges the trunk.
fn contest(has_code: bool, typed_at: &str) -> (Repo, Outcome) {
    let team = Protocol::Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.at("14:00").backlock(if has_code { "acquire BL-1 --ttl 4h" } else { "acquire BL-1" }).ok();
    if has_code {
        ann.write(CODE, "v2\n").commit("Work");
        ann.git("push -q");
    }
    ben.at(typed_at).take(ONE, "ben-1", "17:00").commit("Take it");
    team.world.at("14:30");
    team.press(Button::Squash, "ann", "Some work");
    let merge = ben.at("15:00").try_git("pull --no-rebase origin main");
    (ben, merge)
}

#[test]
fn a_lock_typed_before_the_squash_is_a_conflict_that_either_may_win() {
    for has_code in [true, false] {
        let (ben, merge) = contest(has_code, "14:10");
        merge.fails().says("cannot tell when ann-1 acquired it").says("squash");
        assert!(has_markers(&ben.backlog()));
        ben.git(&format!("checkout --theirs {}", crate::backlog::FILE));
        ben.try_commit("Merge").ok();
    }
}

#[test]
fn a_lock_typed_after_the_squash_loses() {
    let (ben, merge) = contest(true, "14:40");
    merge.ok();
    assert_eq!(ben.field(ONE, "Lock"), lock("ann-1", "18:00"));
}

#[test]
fn a_lock_typed_on_the_trunk_goes_by_its_date() {
    let team = Protocol::Branch.team();
    let ben = team.worker("ben");
    ben.at("14:10").take(ONE, "ben-1", "17:00").commit("Take it");
    team.edit_trunk(|host| host.at("14:30").take(ONE, "ann-1", "16:30"));
    ben.try_git("pull --no-rebase origin main").ok();
    assert_eq!(ben.field(ONE, "Lock"), lock("ben-1", "17:00"));
}
