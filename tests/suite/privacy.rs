//! backlock publishes no work that you have not pushed.

use crate::backlog::FILE;
use crate::landing::Button;
use crate::team::{LOCK_REF, ONE, Protocol, SETTINGS, Team, teams};
use crate::truth::team;

const WORK: &str = "src/zebra.txt";
const LINES: &str = "zebra one\nzebra two\nzebra three\n";

impl Team {
    fn every_object(&self) -> String {
        self.remote.cmd("sh -c 'git cat-file --batch-all-objects --batch | tr -cd \"[:print:]\"'").run().stdout
    }

    fn has_samples(&self) -> bool {
        self.remote.try_git(&format!("log -p {LOCK_REF}")).stdout.contains(":+")
    }
}

#[test]
fn no_command_sends_unpushed_content_or_an_untracked_name() {
    for team in teams().chain([team()]) {
        let [ann, ben] = team.workers(["ann", "ben"]);
        ann.backlock("acquire BL-1 BL-2").ok();
        ben.backlock("acquire BL-3").ok();
        ann.write(WORK, LINES).commit("Do not push the zebra");
        ann.write("zebra.sql", LINES);
        let commands = "refresh|claim docs|heartbeat --once|say Hello --to ben-1|acquire BL-3|next --acquire|new Next|\
            set BL-2 --field Effort=S|handoff BL-2 --to ben-1|override BL-3 --yes --reason Away|done BL-1|acquire BL-3|\
            release BL-3|sync --push|sweep --fix|unclaim --all";
        for command in commands.split('|') {
            let outcome = ann.at("09:10").backlock(command);
            // Some are refused under one protocol, and none may fail.
            outcome.expect(matches!(outcome.code, Some(0 | 2 | 3)), "an answer");
            assert!(!team.every_object().contains("zebra") && !team.has_samples(), "{command}");
        }
        team.world.init("backup", "--bare");
        ann.git("remote add backup ../backup");
        ann.git("push -q backup ann");
        assert!(!team.has_samples());
        assert_eq!(ann.status_of(ONE), "under-review");
    }
}

#[test]
fn under_branch_a_lock_command_leaves_unpushed_work_where_it_is() {
    let team = Protocol::Branch.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    ann.backlock("acquire BL-1").ok();
    ann.write(WORK, LINES).commit("Work");
    ann.backlock("acquire BL-2").exits(2).warns("1 unpushed commit");
    ann.backlock("release BL-1").ok().warns("next push");
    assert_eq!(ben.holder_of(ONE), "ann-1");
    ann.git("push -q");
    assert_eq!(ben.holder_of(ONE), "nobody");
}

#[test]
fn samples_follow_the_work_by_whichever_route_it_is_pushed() {
    for route in ["hook", "no hook", "own squash"] {
        let team = team();
        let ann = team.worker("ann");
        ann.backlock("acquire BL-1").ok();
        ann.write(WORK, LINES).commit("Work");
        ann.backlock("done BL-1").ok();
        if route == "own squash" {
            ann.git("switch -q main");
            ann.git("merge -q --squash ann");
            ann.commit("Export");
            ann.git("push -q");
        } else {
            ann.git(if route == "hook" { "push -q origin ann" } else { "push -q --no-verify origin ann" });
            team.press(Button::Squash, "ann", "Export");
        }
        if route == "no hook" {
            ann.backlock("next --acquire").ok();
        }
        assert_eq!(team.newcomer("cy").status_of(ONE), "done", "{route}");
    }
}

#[test]
fn an_untracked_name_is_published_only_inside_its_holders_claim() {
    let team = Protocol::Shared.team_with(&[(SETTINGS, "")]);
    let ann = team.member("ann");
    ann.write("src/claimed.txt", "").write("zebra.sql", "").backlock("claim src").ok();
    ann.backlock("heartbeat --once").ok();
    assert!(team.every_object().contains("claimed.txt") && !team.every_object().contains("zebra"));
}

#[test]
fn a_push_that_sends_nothing_publishes_no_sample() {
    let team = team();
    let ann = team.worker("ann");
    ann.write(WORK, LINES).commit("Work");
    ann.backlock("done BL-1").ok();
    ann.git("push --dry-run origin ann");
    ann.git("push -qn origin ann");
    ann.append(FILE, "### BL-0001 — Twice\n").git("commit -qanm Twice");
    ann.try_git("push -q origin ann").fails();
    assert!(!team.has_samples());
}

#[test]
fn a_draft_is_no_lock_commit_whatever_its_subject() {
    let team = Protocol::Branch.team();
    let ann = team.worker("ann");
    ann.append(FILE, "Ask the zebra.\n").commit("chore(backlog): a draft");
    ann.backlock("acquire BL-1").exits(2).warns("1 unpushed commit");
    assert!(!team.every_object().contains("zebra"));
}
