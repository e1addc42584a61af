//! `board`: what it says, and how the terminal and the page show that. `.ci/checks/board.sh` has the page in a browser.

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::backlog::{FILE, backlog, lock, with_fields};
use crate::team::{CODE, ONE, Protocol, SETTINGS, THREE, TWO, teams, teams_with};
use crate::world::{Repo, World};

fn board(repo: &Repo) -> Value {
    repo.backlock("board --json").ok().json()
}

fn card(repo: &Repo, id: &str) -> Value {
    board(repo)["items"].as_array().unwrap().iter().find(|item| item["id"] == id).unwrap().clone()
}

fn attention(repo: &Repo) -> Vec<String> {
    repo.backlock("board --json").rows("attention", &["kind", "item"])
}

fn at_width(repo: &Repo, width: usize) -> String {
    repo.cmd("backlock board").env("COLUMNS", width.to_string()).run().ok().stdout.clone()
}

#[test]
fn an_empty_project_says_what_to_do_first() {
    let repo = World::new().init("new", "");
    repo.backlock("board").ok().says("no items yet").says("`backlock init`");
    repo.backlock("board --html board.html").ok();
    assert!(repo.read("board.html").contains("<code>backlock init</code>"));
    repo.backlock("init").ok();
    repo.backlock("board").ok().says("`backlock new").never_says("backlock init");
}

#[test]
fn a_hold_is_as_old_as_its_acquire_and_its_branch_is_a_sign_of_life() {
    for team in teams() {
        let (ann, lead) = (team.worker("ann"), team.member("lead"));
        ann.at("09:00").backlock("acquire BL-1 --ttl 24h").ok();
        for day in 5..=14 {
            ann.at(&format!("2026-05-{day:02}T08:{:02}:00Z", 30 - day)).backlock("refresh --ttl 24h").ok();
        }
        ann.at("2026-05-14T10:40:00Z").append(CODE, "v2\n").commit("Work");
        ann.git("push -q --no-verify origin ann");
        lead.at("2026-05-14T11:00:00Z").backlock("board").says("ann-1 for 10d2h, on branch ann, last seen 20m ago");
        assert_eq!(lead.backlock("board --json").rows("holds", &["from", "end"]), ["2026-05-04T09:00:00Z live"]);
        assert_eq!(attention(&lead), [""; 0]);
    }
}

#[test]
fn blocked_work_comes_first_with_its_reason_and_age_and_then_expired_locks() {
    for team in teams() {
        let (ann, lead) = (team.worker("ann"), team.member("lead"));
        ann.at("09:00").backlock("acquire BL-1 BL-2").ok();
        ann.at("10:00").backlock("release BL-2 --status blocked --blocker 'needs a key'").ok();
        lead.at("13:00").backlock("board").says("blocked: needs a key (for 3h)").says("ann-1's lock expired 2h ago");
        assert_eq!(attention(&lead), ["blocked BL-0002", "expired BL-0001"]);
    }
}

#[test]
fn a_status_that_was_typed_has_the_age_of_its_commit_for_a_week() {
    let repo = Protocol::Branch.alone();
    repo.at("10:00").set(ONE, &[("Status", "blocked")]).commit("Block it");
    repo.at("2026-05-06T11:00:00Z").backlock("board").says("no blocker was given (for 2d1h)");
    repo.at("2026-06-06T11:00:00Z").backlock("board").says("no blocker was given (for over a week)");
}

#[test]
fn only_a_holder_who_sent_heartbeats_can_fall_silent() {
    let team = Protocol::Shared.team();
    let [ann, ben, lead] = team.workers(["ann", "ben", "lead"]);
    ann.at("09:00").backlock("acquire BL-1").ok();
    ben.backlock("acquire BL-2").ok();
    ann.at("09:10").backlock("heartbeat --once").ok();
    assert_eq!(attention(lead.at("09:12")), [""; 0]);
    assert_eq!(attention(lead.at("09:40")), ["silent BL-0001"]);
    lead.backlock("board").says("ann-1 has been silent for 30m");
    ann.backlock("refresh").ok();
    assert_eq!(attention(&lead), [""; 0]);
}

#[test]
fn a_collision_needs_a_person_while_it_lasts_and_for_a_day_after() {
    let team = Protocol::Branch.team();
    let [ann, ben, lead] = team.workers(["ann", "ben", "lead"]);
    for (repo, name, at) in [(&ann, "ann", "09:00"), (&ben, "ben", "09:30")] {
        repo.at(at).set(ONE, &[("Lock", &lock(&format!("{name}-1"), "12:00"))]).commit("Lock it");
        repo.git(&format!("push -q --no-verify origin {name}"));
    }
    lead.at("10:00").backlock("board").says("collision: held at once by ann-1");
    for repo in [&ann, &ben] {
        repo.set(ONE, &[("Lock", "—")]).commit("Let go");
        repo.git("push -q --no-verify origin HEAD");
    }
    lead.at("11:00").backlock("board").says("ben-1 took it 1h30m ago while ann-1 held it");
    assert_eq!(attention(lead.at("2026-05-06T09:00:00Z")), [""; 0]);
    assert_eq!(lead.backlock("board --json").rows("collisions", &["item", "holder", "other"]), ["BL-0001 ben-1 ann-1"]);
}

#[test]
fn finished_work_waits_for_review_and_then_has_landed_for_a_week() {
    for team in teams() {
        let (ann, lead) = (team.worker("ann"), team.member("lead"));
        ann.at("09:00").backlock("acquire BL-1").ok();
        ann.append(CODE, "v2\n").commit("Work");
        ann.at("10:00").backlock("done BL-1").ok();
        ann.git("push -q origin ann");
        lead.at("12:00").backlock("board").says("under-review for 2h, on branch ann").never_says("Landed");
        assert_eq!(attention(lead.at("2026-05-13T09:00:00Z")), ["unlanded BL-0001"]);
        team.host.git("fetch -q");
        team.host.git("merge -q --no-ff --no-verify origin/ann");
        team.host.git("push -q --no-verify origin main");
        lead.at("2026-05-14T09:00:00Z").backlock("board").says("Landed this week (1)\n  BL-0001  Task 1  24h ago");
        lead.at("2026-05-21T09:00:00Z").backlock("board").says("1 done").never_says("Landed");
    }
}

#[test]
fn a_late_sync_does_not_make_old_work_new() {
    let team = Protocol::Shared.team_with(&[(SETTINGS, "write-back = \"sync\"\n")]);
    let ann = team.member("ann");
    ann.at("10:00").backlock("done BL-1").ok();
    assert_eq!(board(&ann)["landed"][0], ONE);
    ann.at("2026-05-20T09:00:00Z").backlock("sync --push").ok();
    ann.backlock("board").says("1 done").never_says("Landed");
}

#[test]
fn it_agrees_with_next_and_says_why_the_rest_is_not_offered() {
    for team in teams_with(&[(FILE, &backlog(4))]) {
        team.edit_trunk(|host| {
            host.set(ONE, &[("Deps", THREE)]).set(TWO, &[("Status", "backlog")]).set("BL-0004", &[("Priority", "P0")])
        });
        let lead = team.member("lead");
        assert_eq!(board(&lead)["next"], serde_json::json!([lead.offered(), THREE]));
        lead.backlock("board").says("Task 1  waits for BL-0003").says("Task 2  backlog, not ready");
        assert_eq!(card(&lead, ONE)["not_offered"], lead.backlock("show BL-1 --json").json()["item"]["not_offered"]);
    }
}

#[test]
fn progress_is_by_epic_with_its_archive_and_without_what_was_rejected() {
    let settings = "backlog = [\"**/*.md\"]\n";
    let [open, done] = ["- [ ] Open\n- [ ] ~~Dropped~~\n", "- [x] Closed\n"];
    let archived = "### BL-1 — Closed\n\n- Status: done\n";
    let files =
        [("a/web/TODO.md", open), ("a/web/ARCHIVE.md", archived), ("b/web/TODO.md", done), ("c/api/TODO.md", open)];
    let repo = World::new().repo("repo", &[&files[..], &[(SETTINGS, settings)]].concat());
    let line = |group: &Value| format!("{} {}/{}", group["name"].as_str().unwrap(), group["done"], group["total"]);
    let groups: Vec<String> = board(&repo)["progress"].as_array().unwrap().iter().map(line).collect();
    assert_eq!(groups, ["a/web 1/2", "api 0/1", "b/web 1/1"]);
}

#[test]
fn the_text_fits_any_window_and_aligns_wide_characters() {
    let title = format!("{}\x1b[2J👩‍👩‍👧 end", "長い題名".repeat(12));
    let text = backlog(4).replace("— Task 1", &format!("— {title}")).replace("— Task 2", "— 短い");
    let repo = Protocol::Shared.project(&World::new(), "", &[(FILE, &text)]).by(&"holder".repeat(20));
    repo.backlock("acquire BL-3 BL-4").ok();
    repo.backlock(&format!("release BL-3 --status blocked --blocker {}", "❤️理由".repeat(40))).ok();
    for width in [40, 61, 80, 200] {
        let text = at_width(&repo, width);
        assert!(text.lines().all(|line| line.width() <= width) && !text.contains('\x1b'), "{text}");
        let ends: Vec<usize> = text.lines().filter(|line| line.ends_with("P2")).map(|line| line.width()).collect();
        assert!(ends.len() == 2 && ends[0] == ends[1], "{text}");
        assert_eq!(text.contains(" end"), width == 200, "{text}");
    }
}

#[test]
fn a_long_id_keeps_its_end() {
    let path = "specs/001-user-authentication-and-session-management/tasks.md";
    let files = [(".backlock.toml", "backlog = [\"specs/*/tasks.md\"]\n"), (path, "- [ ] T001 One\n")];
    let text = at_width(&World::new().repo("repo", &files), 80);
    assert!(text.contains("001-user-") && text.contains("/T001"), "{text}");
}

#[test]
fn long_lists_say_what_they_leave_out() {
    let repo = World::new().repo("repo", &[(FILE, &backlog(30))]);
    repo.backlock("board").says("Next (30)").says("and 25 more").never_says("BL-0030");
    repo.backlock("board --all").says("BL-0030").never_says("more");
}

#[test]
fn the_page_says_where_it_is_from_and_keeps_text_as_text() {
    let hostile = "<img src=x onerror=f()></script>";
    let text = backlog(1).replace("Task 1", hostile).replace("The body", "[a](javascript:f()) **bold**");
    let repo = Protocol::Shared.project(&World::new(), "", &[(FILE, &text)]).by("<img/src=x>");
    repo.backlock("acquire BL-1").ok();
    repo.backlock("board --html out/board.html").ok().says("wrote out/board.html: 1 item");
    let page = repo.read("out/board.html");
    assert!(page.contains(&repo.head()[..7]) && page.contains("2026-05-04T09:00Z") && page.contains("strong>bold"));
    assert!(!page.contains("<img") && !page.contains("javascript:") && !page.contains("data-reload="));
    assert_eq!(page.matches("</script>").count(), 2);
}

#[test]
fn the_page_has_the_text_on_both_sides_of_the_fields() {
    let repo = World::new().repo("repo", &[(FILE, &backlog(1).replace("| Field", "Said first.\n\n| Field"))]);
    repo.backlock("board --html board.html").ok();
    assert!(repo.read("board.html").contains(r"Said first.\u003c/p>\n\u003cp>The body of BL-0001."));
}

#[test]
fn the_page_replaces_no_file_but_a_page() {
    let repo = Protocol::Branch.alone();
    for file in [FILE, "src"] {
        repo.backlock(&format!("board --html {file}")).exits(2).warns("is not a page");
    }
    repo.backlock("board --html -").exits(2);
    assert_eq!(repo.git("status --porcelain"), "");
    for file in ["page", "page", "board.html", "board.html"] {
        repo.backlock(&format!("board --html {file}")).ok();
    }
}

#[cfg(unix)]
#[test]
fn the_page_is_written_through_a_link() {
    let repo = Protocol::Branch.alone();
    std::os::unix::fs::symlink(repo.write("real.html", "").path("real.html"), repo.path("link.html")).unwrap();
    repo.backlock("board --html link.html").ok();
    assert!(repo.path("link.html").is_symlink() && repo.read("real.html").contains(ONE));
}

#[test]
fn without_its_remote_it_says_that_it_may_be_stale() {
    let team = Protocol::Shared.team();
    let lead = team.member("lead");
    team.while_remote_is_away(|| lead.backlock("board")).ok().says("last known state)").warns("unreachable");
    lead.backlock("board").never_says("last known");
}

#[test]
fn a_worktree_a_folder_below_and_a_bare_clone_have_the_same_board() {
    let team = Protocol::Shared.team();
    let ann = team.member("ann");
    ann.backlock("acquire BL-1").ok();
    ann.backlock("release BL-1").ok();
    for repo in [&ann.worktree("beside"), &ann.cd("src"), &team.remote] {
        assert_eq!(repo.backlock("board --json").rows("holds", &["item", "end"]), ["BL-0001 released"]);
    }
}

#[cfg(unix)]
#[test]
fn watch_follows_the_remote_until_it_is_stopped() {
    let team = Protocol::Shared.team();
    let (ann, lead) = (team.member("ann"), team.member("lead"));
    lead.backlock("board --watch 0s").exits(2);
    let mut text = lead.cmd("backlock board --watch 1s").start();
    let mut page = ann.cmd("backlock board --watch 1s --html ../board.html").start();
    text.until_output("3 ready");
    page.until_output("3 items");
    assert!(ann.read("../board.html").contains("data-reload=\"1\""));
    ann.backlock("acquire BL-2").ok();
    ann.backlock("new Another").ok();
    text.until_output("ann-1 for 0s");
    page.until_output("4 items");
    for mut running in [text, page] {
        lead.cmd(&format!("kill -INT {}", running.child().id())).run().ok();
        running.finish().ok();
    }
    let last = ann.read("../board.html");
    assert!(last.contains("Another") && last.contains("the watcher has stopped\""));
}

#[test]
fn an_item_that_can_never_be_ready_needs_a_person() {
    let mut text = backlog(6);
    for (id, deps) in [(ONE, TWO), (TWO, ONE), (THREE, "BL-0099"), ("BL-0004", "BL-0005"), ("BL-0006", "BL-0004")] {
        text = with_fields(&text, id, &[("Deps", deps)]);
    }
    let team = Protocol::Shared.team_with(&[(FILE, &with_fields(&text, "BL-0005", &[("Status", "rejected")]))]);
    assert_eq!(attention(&team.member("lead")), ["fault BL-0001", "fault BL-0002", "fault BL-0003", "fault BL-0004"]);
}

#[test]
fn being_handed_an_item_is_no_sign_of_life() {
    let ann = Protocol::Shared.team().member("ann");
    ann.backlock("acquire BL-1").ok();
    ann.at("09:10").backlock("handoff BL-1 --to bbo").ok();
    assert_eq!(card(ann.at("10:00"), ONE)["work"]["last_seen"], Value::Null);
}

#[test]
fn the_log_since_a_time_has_a_lock_that_ran_out_after_it() {
    let ann = Protocol::Shared.team().member("ann");
    ann.backlock("acquire BL-1").ok();
    assert_eq!(ann.at("14:00").backlock("log --since 4h --json").rows("events", &["end"]), ["expired"]);
    ann.backlock("log --since 2h").ok().says("No lock");
}
