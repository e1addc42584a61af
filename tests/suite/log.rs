//! `log`: one event for each change, wherever its copies are.

use serde_json::Value;

use crate::backlog::{ARCHIVE, FILE, backlog, lock};
use crate::setup::install;
use crate::world::{Repo, Squash, World};

const PROTOCOLS: [&str; 2] = ["", "--shared-ref"];

/// Two clones, each on `main`, held by `ann-1` and `ben-1`.
fn team(options: &str) -> (Repo, Repo) {
    let ann = World::new().repo("ann", &[(FILE, &backlog(2)), ("src/app.txt", "v1\n")]).by("ann-1");
    install(&ann, options);
    let ben = ann.publish().clone_to("ben").by("ben-1");
    ben.backlock("install").ok();
    (ann, ben)
}

/// One repository with no remote and no hooks.
fn alone() -> Repo {
    World::new().repo("repo", &[(FILE, &backlog(2))]).by("ann-1")
}

fn events(repo: &Repo, args: &str) -> Vec<Value> {
    repo.backlock(&format!("log --json {args}")).ok().json()["events"].as_array().unwrap().clone()
}

/// Each event as `14:00 acquire ann-1`.
fn trail(repo: &Repo, args: &str) -> Vec<String> {
    let text = |event: &Value, key: &str| event[key].as_str().unwrap().to_owned();
    let line =
        |event: &Value| format!("{} {} {}", &text(event, "at")[11..16], text(event, "kind"), text(event, "holder"));
    events(repo, args).iter().map(line).collect()
}

fn kinds(repo: &Repo, args: &str) -> String {
    events(repo, args).iter().map(|event| event["kind"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn squash(repo: &Repo, branch: &str, how: Squash) {
    repo.git("switch -q main");
    repo.git("pull -q --ff-only");
    repo.squash(branch, how);
    repo.git("-c core.hooksPath=none push -q");
}

fn delete(repo: &Repo, branch: &str) {
    repo.git(&format!("branch -q -D {branch}"));
    repo.git(&format!("push -q origin :refs/heads/{branch}"));
}

#[test]
fn a_day_with_squashes_has_five_events_with_or_without_its_branches() {
    for (options, how) in PROTOCOLS.into_iter().flat_map(|options| [(options, Squash::Git), (options, Squash::Host)]) {
        let (ann, ben) = team(options);
        ann.git("switch -q -c work");
        ann.at("14:00").backlock("acquire BL-1").ok();
        ann.at("15:50").backlock("refresh").ok();
        ann.at("17:20").backlock("release BL-1 --status to-be-tested").ok();
        ann.append("src/app.txt", "v2\n").commit("Do the work");
        ann.git("push -q origin work");
        squash(ann.at("17:30"), "work", how);
        ben.git("pull -q");
        ben.git("switch -q -c check");
        ben.at("17:40").backlock("acquire BL-1").ok();
        ben.at("17:50").backlock("release BL-1 --status done --test pass").ok();
        ben.move_item("BL-0001", ARCHIVE).commit("Archive");
        ben.git("push -q origin check");
        squash(ben.at("18:00"), "check", how);
        let mut day = [
            "14:00 acquire ann-1",
            "15:50 refresh ann-1",
            "17:20 release ann-1",
            "17:40 acquire ben-1",
            "17:50 release ben-1",
        ];
        assert_eq!(trail(&ben, "BL-1"), day, "{options} {how:?}");
        delete(&ann, "work");
        delete(&ben, "check");
        if let ("", Squash::Host) = (options, how) {
            (day[2], day[4]) = ("17:30 release ann-1", "18:00 release ben-1");
            ben.backlock("log").says("17:30Z~").says("estimate");
        }
        assert_eq!(trail(&ben, ""), day, "{options} {how:?}, deleted");
    }
}

#[test]
fn equal_cycles_at_one_instant_stay_two_and_keep_their_order() {
    for options in PROTOCOLS {
        let (ann, ben) = team(options);
        ann.git("switch -q -c work");
        ben.git("switch -q -c a-later-branch");
        for command in
            ["acquire BL-2", "acquire BL-1", "refresh BL-1 --ttl 3h", "release BL-1", "acquire BL-1", "release BL-1"]
        {
            ann.backlock(command).ok();
        }
        ben.backlock("acquire BL-1").ok();
        let expected = "acquire refresh release acquire release acquire";
        assert_eq!(kinds(&ann, "BL-1"), expected, "{options}");
        squash(&ann, "work", Squash::Host);
        assert_eq!(kinds(&ann, "BL-1"), expected, "{options}, squashed");
        assert_eq!(events(&ann, "--by ann-1")[0]["item"], "BL-0002");
    }
}

#[test]
fn a_rebased_copy_and_a_second_squash_add_nothing() {
    let (ann, ben) = team("");
    ann.git("switch -q -c work");
    ann.at("10:00").backlock("acquire BL-1").ok();
    let original = ann.head();
    ann.at("10:30").backlock("refresh").ok();
    ben.append("src/app.txt", "v2\n").commit("Move on");
    ben.git("push -q");
    ann.at("10:40").git("pull -q --rebase origin main");
    assert_eq!(events(&ann, "")[0]["commit"], original);
    squash(ann.at("10:45"), "work", Squash::Host);
    ann.git("push -q -f origin work");
    squash(ann.at("10:50"), "work", Squash::Host);
    delete(&ann, "work");
    assert_eq!(trail(&ann, ""), ["10:00 acquire ann-1", "10:30 refresh ann-1"]);
}

#[test]
fn typed_locks_show_with_their_takeovers_and_a_move_is_no_event() {
    let repo = alone();
    repo.at("10:00").take("BL-0001", "ann-1", "11:00").commit("Mine");
    repo.at("10:30").take("BL-0001", "ann-1", "12:00").commit("Longer");
    repo.at("12:30").take("BL-0001", "ben-1", "14:00").commit("Mine now");
    repo.at("12:40").move_item("BL-0001", ARCHIVE).commit("Move");
    repo.at("13:00").replace(ARCHIVE, &lock("ben-1", "14:00"), "—").commit("Done");
    let expected = ["10:00 acquire ann-1", "10:30 refresh ann-1", "12:30 takeover ben-1", "13:00 release ben-1"];
    assert_eq!(trail(&repo, "bl-1"), expected);
    assert_eq!(trail(&repo, "--by ben-1"), expected[2..]);
    let stats = repo.backlock("log --stats --json").json()["stats"].clone();
    let figures =
        |index: usize| ["total_seconds", "expiries", "forgotten_releases"].map(|key| stats[index][key].clone());
    assert_eq!((figures(0), figures(1)), ([7200, 1, 1].map(Value::from), [1800, 0, 0].map(Value::from)));
    repo.backlock("log BL-2").ok().says("No lock or claim");
    repo.backlock("log BL-9").exits(2).says("no item BL-9");
}

#[test]
fn a_squash_of_typed_locks_adds_nothing_while_the_branch_is_there() {
    let (ann, _) = team("");
    ann.git("switch -q -c work");
    ann.at("10:00").take("BL-0001", "ann-1", "11:00").commit("Mine");
    ann.at("10:30").take("BL-0001", "ann-1", "12:00").commit("Longer");
    squash(ann.at("10:40"), "work", Squash::Git);
    assert_eq!(trail(&ann, ""), ["10:00 acquire ann-1", "10:30 refresh ann-1"]);
}

fn typed_race() -> Repo {
    let repo = alone();
    install(&repo, "");
    repo.git("branch other");
    repo.at("10:00").take("BL-0001", "ann-1", "12:00").commit("Ann's");
    repo.git("switch -q other");
    repo.by("ben-1").at("10:05").take("BL-0001", "ben-1", "12:05").commit("Ben's");
    repo.git("switch -q main");
    repo
}

#[test]
fn a_race_is_one_collision_before_and_after_its_merge() {
    let repo = typed_race();
    let expected = ["10:00 acquire ann-1", "10:05 acquire ben-1", "10:05 collision ben-1"];
    assert_eq!(trail(&repo, ""), expected);
    repo.at("10:30").git("merge -q other");
    assert_eq!(trail(&repo, ""), expected);
    assert_eq!(kinds(&repo, "--by ann-1"), "acquire collision");
}

#[test]
fn a_notice_tells_of_a_collision_whose_commits_are_gone() {
    let repo = typed_race();
    repo.at("10:30").git("merge -q --squash other");
    repo.commit("Land");
    repo.git("branch -q -D other");
    assert_eq!(trail(&repo, ""), ["10:00 acquire ann-1", "10:05 collision ben-1"]);
    assert_eq!(events(&repo, "")[1]["other"], "ann-1");
}

#[test]
fn a_race_that_was_backed_out_of_is_only_a_collision() {
    let repo = typed_race();
    repo.git("switch -q other");
    let message = "chore(backlog): release lock on BL-0001\n\nLock released: BL-0001 -> Lock: —\n\n\
                   Backlock-Withdrawn: in favour of ann-1";
    repo.free("BL-0001", "ready").by("ben-1").cmd("git commit -qam").arg(message).run().ok();
    assert_eq!(trail(&repo, ""), ["10:00 acquire ann-1", "10:05 collision ben-1"]);
}

#[test]
fn the_timeline_fits_the_terminal_and_marks_the_collision() {
    let repo = typed_race();
    repo.at("11:00").take("BL-0002", "a-holder-with-a-very-long-name-指定-7", "11:30").commit("Long");
    for width in [40, 80, 200] {
        let drawn =
            repo.at("11:45").cmd("backlock log --timeline").env("COLUMNS", width.to_string()).run().ok().stdout.clone();
        assert_eq!(drawn.lines().map(unicode_width::UnicodeWidthStr::width).max(), Some(width), "{drawn}");
        let rows: Vec<&str> = drawn.lines().filter_map(|line| line.split('|').nth(1)).map(str::trim).collect();
        assert!(
            matches!(rows[..], [ann, ben, long] if ann.contains('X') && ben.starts_with('X') && long.ends_with('~')),
            "{drawn}"
        );
    }
}

#[test]
fn handoffs_and_overrides_name_both_parties() {
    for options in PROTOCOLS {
        let (ann, ben) = team(options);
        ann.git("switch -q -c work");
        ben.git("switch -q -c a-review");
        ann.backlock("acquire BL-1").ok();
        ann.backlock("handoff BL-1 --to cy-1").ok();
        ben.backlock("override BL-1 --reason incident --yes").ok();
        ben.backlock("acquire BL-1").ok();
        let expected = ["09:00 acquire ann-1", "09:00 handoff cy-1", "09:00 override cy-1", "09:00 acquire ben-1"];
        assert_eq!(trail(&ann, ""), expected, "{options}");
        ann.backlock("log").says("from ann-1").says("by ben-1, \"incident\"");
    }
}

#[test]
fn clearing_a_stale_copy_is_no_release() {
    let (ann, ben) = team("");
    ann.at("10:00").backlock("acquire BL-1").ok();
    ben.git("pull -q");
    ben.git("switch -q -c later");
    ann.at("10:10").backlock("release BL-1").ok();
    ben.at("10:20").backlock("acquire BL-1").ok();
    assert_eq!(trail(&ben, ""), ["10:00 acquire ann-1", "10:10 release ann-1", "10:20 acquire ben-1"]);
}

#[test]
fn claims_and_refusals_show_in_every_clone() {
    let (ann, ben) = team("");
    ann.at("10:00").backlock("claim 'src/**' docs --intent tidy").ok();
    ben.at("10:01").backlock("claim src/app.txt").exits(3);
    ann.at("10:10").backlock("refresh").ok();
    ann.at("10:15").backlock("handoff 'src/**' --to ben-1").ok();
    ben.at("10:20").backlock("override docs --reason stuck --yes").ok();
    ben.at("10:25").backlock("unclaim --all").ok();
    let expected = ["10:00 claim ann-1", "10:10 refresh ann-1", "10:15 handoff ben-1", "10:25 unclaim ben-1"];
    assert_eq!(trail(&ann, "src/app.txt"), expected);
    assert_eq!(events(&ann, "src/app.txt")[0]["item"], "src/**");
    assert_eq!(kinds(&ann, "docs"), "claim refresh override");
    ann.backlock("log --refusals").says("ben-1").says("overlaps ann-1's claim");
    ann.backlock("log --refusals docs").says("No refusal");
    assert_eq!(ann.backlock("log --refusals --json").json()["refusals"][0]["held_by"], "ann-1");
}

#[test]
fn a_ledger_commit_made_with_plain_git_shows() {
    let (ann, ben) = team("--shared-ref=refs/heads/locks");
    ann.at("10:00").backlock("acquire BL-1").ok();
    let plain = ann.world.folder("remote.git").clone_with("plain", "--branch locks");
    plain.at("10:30").write("items/BL-0001", "Lock: —\n").commit("Free it");
    plain.at("10:40").write("items/BL-0002", format!("Lock: {}\n", lock("cy-1", "12:00"))).commit("Mine");
    plain.git("push -q");
    assert_eq!(trail(&ben, ""), ["10:00 acquire ann-1", "10:30 release ann-1", "10:40 acquire cy-1"]);
}

#[test]
fn a_ledger_lock_that_is_also_typed_into_the_file_shows_once() {
    let (ann, _) = team("--shared-ref");
    ann.git("config core.hooksPath none");
    ann.at("10:00").backlock("acquire BL-1").ok();
    ann.at("10:05").take("BL-0001", "ann-1", "12:00").commit("Note the lock");
    ann.at("10:30").backlock("release BL-1").ok();
    ann.at("10:35").commit("Note the release");
    assert_eq!(trail(&ann, ""), ["10:00 acquire ann-1", "10:30 release ann-1"]);
}

#[test]
fn with_the_remote_away_the_last_known_trail_shows() {
    let (ann, _) = team("--shared-ref");
    ann.backlock("acquire BL-1").ok();
    std::fs::rename(ann.world.path("remote.git"), ann.world.path("gone.git")).unwrap();
    ann.backlock("log").ok().says("acquire").warns("last known");
}

fn live_holders(repo: &Repo) -> Vec<String> {
    let holds = repo.backlock("log BL-1 --timeline --json").rows("holds", &["end", "holder"]);
    holds.iter().filter_map(|hold| hold.strip_prefix("live ")).map(str::to_owned).collect()
}

#[test]
fn the_live_hold_is_the_one_that_status_shows_when_a_clock_is_hours_fast() {
    for team in crate::team::teams() {
        let [ann, fast] = team.workers(["ann", "fast"]);
        fast.at("14:00").backlock("acquire BL-1").ok();
        fast.at("14:05").backlock("release BL-1").ok();
        ann.at("09:10").backlock("acquire BL-1").ok();
        assert_eq!(live_holders(&ann), ["ann-1"]);
        fast.at("14:20").backlock("acquire BL-1").ok();
        assert_eq!((live_holders(ann.at("09:20")), ann.holder_of("BL-0001")), (vec!["fast-1".into()], "fast-1".into()));
    }
}

#[test]
fn a_lock_that_a_fast_clock_cleared_from_the_ledger_is_not_live() {
    let (ann, ben) = team("--shared-ref");
    ann.backlock("acquire BL-1").ok();
    ben.at("14:00").backlock("sweep --fix").ok();
    assert_eq!((live_holders(ann.at("09:10")), ann.holder_of("BL-0001")), (vec![], "nobody".into()));
}

#[test]
fn each_hold_says_how_it_ended() {
    for options in PROTOCOLS {
        let (ann, ben) = team(options);
        ann.at("10:00").backlock("acquire BL-1 BL-2").ok();
        ann.at("10:10").backlock("release BL-1").ok();
        ann.at("10:20").backlock("release BL-2 --status blocked --blocker 'needs a key'").ok();
        ann.at("11:00").backlock("acquire BL-1 --ttl 30m").ok();
        ben.git("pull -q");
        ben.at("12:00").backlock("acquire BL-1").ok();
        ben.at("12:05").backlock("done BL-1").ok();
        let log = ben.backlock("log");
        log.says("given up after 10m").says("blocked after 20m, \"needs a key\"");
        log.says("then expired after 30m").says("done after 5m");
        let ended = ben.backlock("log --timeline --json").rows("holds", &["item", "end", "status"]);
        let expected = ["BL-0001 released ?", "BL-0002 released blocked", "BL-0001 expired ?", "BL-0001 released done"];
        assert_eq!(ended, expected, "{options}");
    }
}

#[test]
fn work_that_is_done_on_a_branch_or_closed_by_a_commit_was_not_given_up() {
    for options in PROTOCOLS {
        let (ann, ben) = team(options);
        ann.git("switch -qc work");
        ann.at("10:00").backlock("acquire BL-1").ok();
        ann.append("src/app.txt", "v2\n").commit("Do the work");
        ann.git("push -q origin work");
        ann.at("10:30").backlock("done BL-1").ok();
        ben.at("11:00").backlock("acquire BL-2").ok();
        ben.at("11:15").append("src/app.txt", "v3\n").commit("Closes BL-0002");
        ben.git("push -q");
        ben.backlock("log").says("done on a branch after 30m").says("done after 15m").never_says("given up");
    }
}

#[test]
fn since_leaves_out_what_was_over_by_then() {
    for options in PROTOCOLS {
        let (ann, ben) = team(options);
        ann.at("10:00").backlock("acquire BL-1 BL-2 --ttl 8h").ok();
        ben.backlock("acquire BL-1").exits(3);
        ann.at("11:00").backlock("release BL-1").ok();
        for since in ["1h", "2026-05-04T11:00Z"] {
            assert_eq!(trail(ann.at("12:00"), &format!("--since {since}")), ["11:00 release ann-1"], "{options}");
        }
        assert_eq!(trail(&ann, "--since 2026-05-04").len(), 3);
        ann.backlock("log --since 30m").ok().says("No lock or claim has been recorded since 2026-05-04T11:30Z");
        ann.backlock("log --since 30m --timeline").says("BL-0002  ann-1 |==").says("11:30Z").never_says("BL-0001");
        ann.backlock("log --since 30m --refusals").says("No refusal");
        ann.backlock("log --since soon").exits(2).warns("such as 2h or 7d");
    }
}
