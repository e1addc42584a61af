//! A lost race, a denied push and an unreachable remote are three answers, and none leaves anything behind.

use crate::backlog::FILE;
use crate::team::{CODE, ONE, Protocol, TWO, Team, teams};
use crate::world::Repo;

/// A worker that holds the second item, with staged and unstaged work.
fn busy_worker(team: &Team) -> Repo {
    let ann = team.worker("ann");
    ann.backlock("acquire BL-2").ok();
    ann.backlock("claim docs").ok();
    ann.write(CODE, "staged\n").note(ONE, "Staged.").git("add -A");
    ann.at("09:10").note(TWO, "Unstaged.");
    ann
}

const WRITERS: [&str; 9] = [
    "acquire BL-1",
    "next --acquire",
    "refresh",
    "release BL-2 --status done --note finished",
    "handoff BL-2 --to ben-1",
    "override BL-2 --reason stuck --yes --holder lead-1",
    "claim src",
    "unclaim docs",
    "heartbeat --once",
];

#[test]
fn a_denied_push_shows_the_remotes_words_and_leaves_nothing() {
    for team in teams() {
        let ann = busy_worker(&team);
        team.protect("*");
        let before = (ann.checkout_state(), team.published());
        for command in WRITERS {
            ann.backlock(command).exits(4).warns("GH006").never_says("--no-verify");
            assert_eq!((ann.checkout_state(), team.published()), before, "{command}");
        }
        assert_eq!([ONE, TWO].map(|id| ann.holder_of(id)), ["nobody", "ann-1"]);
        assert_eq!(ann.claims_shown(), ["ann-1 docs"]);
    }
}

#[test]
fn an_unreachable_remote_grants_nothing() {
    for team in teams() {
        let ann = busy_worker(&team);
        let before = (ann.checkout_state(), team.published());
        team.while_remote_is_away(|| {
            for command in WRITERS.into_iter().chain(["acquire BL-2"]) {
                ann.backlock(command).exits(4).warns("remote.git");
            }
            assert_eq!([ONE, TWO].map(|id| ann.holder_of(id)), ["nobody", "ann-1"]);
        });
        assert_eq!((ann.checkout_state(), team.published()), before);
        ann.backlock("acquire BL-1").ok();
    }
}

#[test]
fn the_three_answers_have_three_kinds() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        let kind = |id: &str| ben.backlock(&format!("acquire {id} --json")).fails().json()["error"]["kind"].take();
        ann.backlock("acquire BL-1").ok();
        team.protect("*");
        let (held, denied, away) = (kind(ONE), kind(TWO), team.while_remote_is_away(|| kind(TWO)));
        assert!(held != denied && denied != away && away != held, "{held} {denied} {away}");
    }
}

#[test]
fn a_stale_lock_file_on_the_server_is_a_denial_and_not_a_lost_race() {
    for team in teams() {
        let ann = busy_worker(&team);
        team.remote.write(&format!("{}.lock", team.lock_target("ann")), "");
        ann.backlock("acquire BL-1").exits(4).warns(".lock");
    }
}

#[test]
fn status_shows_the_last_known_state_when_the_remote_is_away() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire BL-1").ok();
        ben.backlock("status --offline").ok().never_says("ann-1");
        assert_eq!(ben.backlock("status").ok().says("ann-1").stderr, "");
        team.while_remote_is_away(|| {
            let status = ben.backlock("status");
            status.ok().says("ann-1").expect(!status.stderr.is_empty(), "word that the state may be old");
        });
    }
}

#[test]
fn an_id_is_not_filed_unless_it_could_be_reserved() {
    let team = Protocol::Shared.team();
    let ann = team.worker("ann");
    team.protect("*");
    ann.backlock(&format!("new Title --file {FILE}")).exits(4);
    assert_eq!(ann.git("status --porcelain"), "");
}

#[test]
fn branches_that_the_clone_excludes_stay_out_but_no_lock_is_hidden() {
    for team in teams() {
        let (ann, ben) = (team.member("ann"), team.worker("ben"));
        team.host.git("push -q --no-verify origin main:refs/heads/huge/assets");
        for excluded in ["refs/heads/huge/*", "refs/heads/ma*", "refs/locks/*"] {
            ben.git(&format!("config --add remote.origin.fetch ^{excluded}"));
        }
        ann.backlock("acquire BL-1").ok();
        ben.backlock("acquire BL-1").exits(3).says("ann-1");
        assert_eq!(ben.git("for-each-ref refs/remotes/origin/huge"), "");
    }
}

/// The shim fails a fetch of both branches, as git does on macOS and Windows.
#[cfg(target_os = "linux")]
#[test]
fn branches_that_differ_only_in_case_stop_nothing_and_both_count() {
    let team = Protocol::Branch.team();
    let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
    for (worker, branch, id) in [(&ann, "fix/it", ONE), (&ben, "Fix/it", TWO)] {
        worker.git(&format!("switch -qc {branch}"));
        worker.backlock(&format!("acquire {id}")).ok();
    }
    cat.git("config core.ignoreCase true");
    let script = r#"is fetch && is '+refs/heads/*:refs/remotes/origin/*' && ! is ^refs/heads/fix/it &&
        { git "$@"; echo "error: cannot lock ref 'refs/remotes/origin/fix/it'" >&2; exit 1; }
        rm -f .git/refs/remotes/origin/fix/it"#;
    cat.shimmed("acquire BL-3", script).run().ok();
    cat.shimmed("acquire BL-1", script).run().exits(3).says("ann-1");
    cat.shimmed("acquire BL-2", script).run().exits(3).says("ben-1");
}

/// Some versions of git let the second branch overwrite the first and report nothing.
#[test]
fn a_case_clash_is_found_even_when_the_fetch_succeeds() {
    let team = Protocol::Branch.team();
    let ann = team.worker("ann");
    team.remote.git("pack-refs --all");
    team.remote
        .write("packed-refs", ["Main", "main"].map(|name| format!("{} refs/heads/{name}\n", ann.head())).concat());
    ann.git("config core.ignoreCase true");
    ann.backlock("status").ok();
    ann.git("rev-parse --verify origin/case-clash-1/Main");
}

#[cfg(unix)]
mod at_the_worst_moment {
    use super::*;
    use crate::shim::PUSH_LANDS_BUT_FAILS;
    use crate::world::DAY;

    #[test]
    fn a_race_lost_at_the_push_leaves_nothing() {
        for team in teams() {
            let (ann, ben) = (team.member("ann"), team.member("ben"));
            ann.write(CODE, "staged\n").git("add -A");
            ann.overtaken("acquire BL-1", &ben, "acquire BL-1 --holder ben-1").run().exits(3).says("ben-1");
            assert_eq!(ann.git("status --porcelain"), format!("M  {CODE}"));
            assert_eq!(ann.git("rev-list origin/main..HEAD"), "");
            assert_eq!(ann.logged(""), ["acquire ben-1"]);
        }
    }

    #[test]
    fn the_loser_of_a_race_for_another_item_decides_again_and_wins() {
        for team in teams() {
            let (ann, ben) = (team.member("ann"), team.member("ben"));
            ann.overtaken("acquire BL-1", &ben, "acquire BL-2 --holder ben-1").run().ok();
            assert_eq!(ben.logged(""), ["acquire ben-1", "acquire ann-1"]);
        }
    }

    #[test]
    fn of_two_branches_the_one_that_pushed_later_backs_off() {
        for team in teams() {
            let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
            ann.overtaken("acquire BL-1", &ben, "acquire BL-1 --holder ben-1").run().exits(3).says("ben-1");
            assert_eq!([&ann, &ben, &cat].map(|reader| reader.holder_of(ONE)), ["ben-1"; 3]);
            assert_eq!(ann.git("diff origin/main"), "");
            ben.at("09:10").backlock("refresh").ok();
        }
    }

    #[test]
    fn a_takeover_loses_to_the_former_holder_coming_back_first() {
        for comeback in ["acquire", "refresh"] {
            for team in teams() {
                let [ann, ben] = team.workers(["ann", "ben"]);
                ben.backlock("acquire BL-1").ok();
                let rival = format!("{comeback} BL-1 --holder ben-1");
                let script =
                    format!("is push && nth 1 && (cd ../ben && BACKLOCK_NOW={DAY}T11:59:00Z backlock {rival})");
                ann.at("12:00").shimmed("acquire BL-1", &script).run().exits(3).says("ben-1");
                assert_eq!([&ann, &ben].map(|reader| reader.holder_of(ONE)), ["ben-1"; 2]);
            }
        }
    }

    #[test]
    fn next_moves_on_when_it_loses_a_race() {
        for team in teams() {
            let [ann, ben] = team.workers(["ann", "ben"]);
            let next = ann.overtaken("next --acquire --json", &ben, "next --acquire --holder ben-1").run();
            assert_eq!(next.item_id(), TWO);
            assert_eq!([ONE, TWO].map(|id| ben.holder_of(id)), ["ben-1", "ann-1"]);
        }
    }

    #[test]
    fn a_push_that_landed_counts_whatever_git_reported() {
        for team in teams() {
            let [ann, ben] = team.workers(["ann", "ben"]);
            for command in ["acquire BL-1", "refresh --ttl 3h", "release BL-1 --note once", "claim src"] {
                ann.shimmed(command, PUSH_LANDS_BUT_FAILS).run().ok();
            }
            assert_eq!(ben.logged(ONE), ["acquire ann-1", "refresh ann-1", "release ann-1"]);
            assert_eq!(ben.claims_shown(), ["ann-1 src"]);
            assert_eq!(ann.backlog().matches("once").count(), 1);
        }
    }

    #[test]
    fn a_push_that_landed_counts_even_when_another_is_already_on_top() {
        let script = r#"is push && nth 1 && { git "$@"; cd ../ben && backlock acquire BL-2 --holder ben-1; exit 1; } >/dev/null 2>&1"#;
        for team in teams() {
            let (ann, ben) = (team.member("ann"), team.member("ben"));
            ann.shimmed("acquire BL-1", script).run().ok();
            assert_eq!(ben.logged(""), ["acquire ann-1", "acquire ben-1"]);
        }
    }

    #[test]
    fn a_crowded_server_that_drops_a_connection_is_tried_again() {
        let ann = Protocol::Shared.team().worker("ann");
        for (verb, id) in [("fetch", ONE), ("push", TWO)] {
            let script = format!("is {verb} && nth 1 && echo 'fatal: Connection reset by peer' >&2 && exit 128");
            ann.shimmed(&format!("acquire {id}"), &script).run().ok();
        }
    }

    #[test]
    fn a_race_lost_on_azure_is_tried_again() {
        let said = "TF401028: The reference has already been updated by another client, so you cannot update it.";
        for team in teams() {
            let script = format!("is push && nth 1 && echo ' ! [remote rejected] ({said})' >&2 && exit 1");
            team.worker("ann").shimmed("acquire BL-1", &script).run().ok();
        }
    }

    #[test]
    fn a_remote_that_goes_away_just_before_the_push_leaves_nothing() {
        for team in teams() {
            let ann = busy_worker(&team);
            let before = ann.checkout_state();
            ann.shimmed("acquire BL-1", "is push && nth 1 && mv ../remote.git ../away.git").run().exits(4);
            assert_eq!(ann.checkout_state(), before);
        }
    }

    #[test]
    fn racers_that_would_build_the_same_commit_are_told_apart() {
        let team = Protocol::Shared.team();
        let [ann, ben] = team.workers(["ann", "ben"]);
        let new = format!("new Twin --file {FILE} --json");
        assert_eq!(ann.overtaken(&new, &ben, &new).run().item_id(), "BL-0005");
    }
}
