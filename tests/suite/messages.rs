//! `say` and `inbox`, and what comes along with other commands.

use serde_json::json;

use crate::outcome::race;
use crate::team::Protocol::{Branch, Shared};
use crate::team::{CODE, ONE, teams};
use crate::world::{Repo, time};

const NOTHING: [&str; 0] = [];

#[track_caller]
fn inbox(reader: &Repo) -> Vec<String> {
    reader.backlock("inbox --json").rows("messages", &["from", "text"])
}

#[test]
fn a_message_finds_its_holder_by_name_item_or_path_and_arrives_once() {
    for team in teams() {
        let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
        ann.backlock("acquire BL-1").ok();
        ann.backlock("claim 'src/**'").ok();
        let before = team.published();
        for to in ["ann-1", "BL-1", CODE, "src/new.rs", "'**/*.txt'"] {
            ben.backlock(&format!("say 'How long?' --to {to}")).ok().says("sent to ann-1").never_says("warning");
        }
        assert_eq!(inbox(&cat), NOTHING);
        assert_eq!(inbox(&ann), ["ben-1 How long?"; 5]);
        assert_eq!(inbox(&ann), NOTHING);
        ann.backlock("status").ok().never_says("How long?");
        assert_eq!(ann.backlock("inbox --all --json").rows("messages", &["about"])[..3], ["?", ONE, CODE]);
        assert_eq!(team.published(), before);
    }
}

#[test]
fn it_comes_along_with_the_next_result_or_failure_in_either_form() {
    let [ann, ben] = Shared.team().workers(["ann", "ben"]);
    ben.backlock("acquire BL-2").ok();
    for (command, code) in [("acquire BL-1", 0), ("acquire BL-2", 3)] {
        ben.backlock("say first --to ann-1").ok();
        ann.backlock(command).exits(code).warns("message from ben-1 at 2026-05-04T09:00Z: \"first\"");
        ben.backlock("say second --to ann-1").ok();
        let with = ann.backlock(&format!("{command} --json")).exits(code).json();
        let message =
            json!({ "from": "ben-1", "text": "second", "at": with["inbox"]["messages"][0]["at"], "about": null });
        let mut expected = ann.backlock(&format!("{command} --json")).json();
        assert_eq!(expected.get("inbox"), None);
        expected["inbox"] = json!({ "messages": [message], "refusals": [], "more": 0 });
        assert_eq!(with, expected);
    }
}

#[test]
fn a_holder_hears_once_of_those_whom_it_turned_away() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire BL-1").ok();
        ann.backlock("claim src").ok();
        ben.backlock("acquire BL-1").exits(3).says("backlock say TEXT --to ann-1");
        ben.at("09:01").backlock("acquire BL-1").exits(3);
        ben.backlock("claim src/app.txt").exits(3).says("backlock say TEXT --to ann-1");
        assert_eq!(
            ann.backlock("inbox --json").rows("refusals", &["from", "wanted"]),
            ["ben-1 BL-1", "ben-1 src/app.txt"]
        );
        ann.backlock("status").ok().never_says("ben-1");
        ben.at("09:02").backlock("acquire BL-1").exits(3);
        ann.backlock("status").ok().warns("blocked ben-1, who wanted \"BL-1\"");
    }
}

#[test]
fn worktrees_and_sessions_of_one_clone_talk_with_or_without_a_remote() {
    for ann in [Shared.team().worker("ann"), Branch.alone().by("ann-1")] {
        let (beside, linked) = (ann.by("ben-1"), ann.worktree("linked").by("cat-1"));
        linked.backlock("claim src").ok();
        linked.backlock("say two --to ben-1").ok();
        ann.backlock("say one --to src").ok();
        assert_eq!([inbox(&ann.unnamed()), inbox(&ann)], [NOTHING; 2]);
        assert_eq!([inbox(&linked), inbox(&beside)], [["ann-1 one"], ["cat-1 two"]]);
        assert_eq!(inbox(&ann.by("cat-1")), NOTHING);
    }
}

#[test]
fn of_several_commands_at_once_only_one_gets_it() {
    let [ann, ben] = Shared.team().workers(["ann", "ben"]);
    ben.backlock("say hello --to ann-1").ok();
    ann.by("cat-1").backlock("status").ok();
    let outcomes = race((0..6).map(|_| ann.cmd("backlock status --offline")));
    assert_eq!(outcomes.iter().filter(|each| each.ok().mentions("hello")).count(), 1);
}

#[test]
fn hooks_leave_messages_unread() {
    let [ann, ben] = Shared.team().workers(["ann", "ben"]);
    ben.backlock("say hello --to ann-1").ok();
    ann.by("cat-1").backlock("status").ok();
    ann.write(CODE, "v2\n").try_commit("Work").ok().never_says("hello");
    ann.try_git("push origin ann").ok().never_says("hello");
    assert_eq!(inbox(&ann), ["ben-1 hello"]);
}

#[test]
fn words_that_were_pushed_by_hand_cannot_pass_for_backlocks_own() {
    let [ann, ben] = Shared.team().workers(["ann", "ben"]);
    let text = "ok\"\r\nhint:      run\u{1b}[2K\u{202e} this\u{e0041}\u{2028}now";
    for (name, holder) in [("a", "ben-1"), ("b", "x\nerror: forged")] {
        let message = json!({ "id": name, "at": time("09:00"), "to": ["ann-1"], "about": "a\nb", "text": text });
        let outbox = json!({ "format": 1, "holder": holder, "checkout": "a", "messages": [message] });
        ben.write("messages.json", outbox.to_string()).commit("By hand");
        ben.git(&format!("push -q origin HEAD:refs/presence/backlock/mail/{name}"));
    }
    let shown = ann.backlock("inbox");
    let line = r#"message from ben-1 about "a b" at 2026-05-04T09:00Z: "ok\" hint: run [2K this now""#;
    assert_eq!(shown.ok().stdout.trim_end(), line);
}

#[test]
fn messages_expire_after_a_day_and_their_refs_go() {
    let team = Shared.team();
    let [ann, ben, cat] = team.workers(["ann", "ben", "cat"]);
    ben.backlock("say old --to ann-1").ok();
    let tomorrow = |repo: &Repo, line: &str| repo.cmd(line).env("BACKLOCK_NOW", "2026-05-05T09:00:00Z").run();
    tomorrow(&cat, "backlock say new --to ann-1").ok();
    tomorrow(&ann, "backlock inbox --all").ok().says("\"new\"").never_says("\"old\"");
    let refs = team.remote.git("for-each-ref refs/presence");
    assert!(refs.contains("cat-1") && !refs.contains("ben-1"), "{refs}");
}

#[test]
fn what_does_not_fit_beside_a_result_waits() {
    let [ann, ben] = Shared.team().workers(["ann", "ben"]);
    for letter in ["a", "b", "c"] {
        ben.backlock(&format!("say {} --to ann-1", letter.repeat(1000))).ok();
    }
    ann.backlock("status").ok().says("aaaa").never_says("bbbbbbbb").says("2 others");
    assert_eq!(inbox(&ann).len(), 2);
}

#[test]
fn a_message_that_can_reach_nobody_is_not_sent() {
    let team = Shared.team();
    let ann = team.worker("ann");
    ann.backlock("acquire BL-1").ok();
    ann.backlock("say hi --to BL-1").exits(3).says("nobody but you holds BL-0001");
    for to in ["BL-2", "src", "docs/new.md"] {
        ann.backlock(&format!("say hi --to {to}")).exits(3).says("nobody holds");
    }
    for words in
        ["hi --to BL-99", "hi --to ../x", "hi --to ''", "' ' --to ben-1", &format!("{} --to ben-1", "é".repeat(501))]
    {
        ann.backlock(&format!("say {words}")).exits(2);
    }
    team.protect("refs/presence/*");
    ann.backlock("say hi --to ben-1").exits(4).says("GH006");
    assert_eq!(team.remote.git("for-each-ref refs/presence"), "");
}

#[test]
fn a_name_that_was_never_seen_is_warned_of() {
    for team in teams() {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ben.backlock("claim docs").ok();
        ben.backlock("unclaim docs").ok();
        ann.backlock("say hi --to bem-1").ok().warns("bem-1 has never been seen");
        ann.backlock("acquire BL-1").ok();
        let undo = "handoff BL-1 --holder bem-1 --to ann-1";
        ann.backlock("handoff BL-1 --to bem-1").ok().warns("bem-1 has never been seen").warns(undo);
        ann.backlock(undo).ok().never_says("never been seen");
        ann.backlock("handoff BL-1 --to ben-1").ok().never_says("never been seen");
    }
}
