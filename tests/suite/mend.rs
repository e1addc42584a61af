//! `mend`: making a host's merge button work, with no checkout.

use serde_json::json;

use crate::backlog::{FILE, field, lock, notices};
use crate::team::{CODE, ONE, Protocol, SETTINGS, THREE, TWO, Team, teams};
use crate::world::{Repo, World};

impl Team {
    /// Pushes a hand edit on a new branch from the trunk's first commit.
    pub fn propose(&self, branch: &str, edit: impl FnOnce(&Repo) -> &Repo) {
        let start = self.host.git("rev-list --max-parents=0 main");
        self.host.git(&format!("switch -qc {branch} {start}"));
        edit(&self.host).commit(branch);
        self.host.git(&format!("push -q --no-verify origin {branch}"));
        self.host.git("switch -q main");
    }

    fn tip(&self, branch: &str) -> String {
        self.remote.git(&format!("rev-parse {branch}"))
    }

    fn backlog_on(&self, branch: &str) -> String {
        self.remote.git(&format!("show {branch}:{FILE}"))
    }

    /// The bare remote has no driver, like a host.
    fn button_works(&self, branch: &str) -> bool {
        self.remote.try_git(&format!("merge-tree --write-tree main {branch}")).succeeded()
    }
}

/// The trunk has finished BL-0002, and each of these branches its neighbour.
fn neighbours(team: Team, branches: &[&str]) -> Team {
    for branch in branches {
        team.propose(branch, |repo| repo.free(ONE, "done").write(&format!("src/{branch}.txt"), "work\n"));
    }
    team.edit_trunk(|repo| repo.free(TWO, "done"));
    assert!(!team.button_works(branches[0]));
    team
}

#[test]
fn each_request_merges_once_it_is_mended_and_the_merge_passes_the_rules() {
    for team in teams() {
        let (workers, bot) = (team.workers(["ann", "ben", "cy"]), team.member("bot"));
        team.remote.backlock("install --server").ok();
        for (worker, id) in workers.iter().zip([ONE, TWO, THREE]) {
            worker.backlock(&format!("acquire {id}")).ok();
            worker.backlock(&format!("release {id} --status done")).ok();
            worker.backlock(&format!("new 'Found in {id}'")).ok();
            worker.write(&format!("src/{id}.txt"), "work\n").try_commit("Work").ok();
            worker.git("push -q origin HEAD");
        }
        team.squash("ann");
        for branch in ["ben", "cy"] {
            let (old, before) = (team.tip(branch), bot.checkout_state());
            assert!(!team.button_works(branch));
            assert_eq!(bot.backlock(&format!("mend {branch} --push --json")).ok().json()["mended"], json!([branch]));
            assert_eq!([team.tip(&format!("{branch}^1")), team.tip(&format!("{branch}^2"))], [old, team.tip("main")]);
            assert_eq!(bot.checkout_state(), before);
            assert!(team.button_works(branch));
            bot.backlock(&format!("check --range origin/main..origin/{branch}")).ok();
            bot.backlock(&format!("mend {branch} --push")).ok().says("No conflict with main");
            team.squash(branch);
        }
        let trunk = team.backlog_on("main");
        assert_eq!([ONE, TWO, THREE].map(|id| field(&trunk, id, "Status")), ["done"; 3]);
        assert_eq!(trunk.matches("— Found in").count(), 3);
    }
}

#[test]
fn the_earlier_acquire_wins_whatever_is_checked_out() {
    for (on_branch, on_trunk, winner) in [("10:00", "10:10", "ann-1"), ("10:10", "10:00", "ben-1")] {
        let team = Protocol::Branch.team();
        // The same lock, typed earlier, in the checkout of whoever mends.
        let bot = team.worker("bot");
        bot.at("09:30").take(ONE, "ann-1", "13:00").commit("Take it");
        team.world.at(on_branch);
        team.propose("ann", |repo| repo.take(ONE, "ann-1", "13:00"));
        team.world.at(on_trunk);
        team.edit_trunk(|repo| repo.take(ONE, "ben-1", "13:00"));
        bot.at("10:30").backlock("mend ann --push").ok().says(&format!("{ONE}: {winner}"));
        let merged = team.backlog_on("ann");
        assert_eq!((field(&merged, ONE, "Lock"), notices(&merged).len()), (lock(winner, "13:00").as_str(), 1));
        bot.backlock("check --range origin/main..origin/ann").ok();
    }
}

#[test]
fn with_no_names_it_takes_the_branches_that_have_a_request() {
    let team = neighbours(Protocol::Branch.team(), &["ann", "ben", "fork"]);
    let bot = team.member("bot");
    bot.backlock("mend --push").ok().says("No branch has a pull or merge request");
    for (request, branch) in [("pull/1", "ann"), ("merge-requests/2", "ben"), ("pull/3", "fork")] {
        team.remote.git(&format!("update-ref refs/{request}/head {branch}"));
    }
    team.remote.git("branch -D fork");
    assert_eq!(bot.backlock("mend --push --json").ok().json()["mended"], json!(["ann", "ben"]));
    assert_eq!(["ann", "ben"].map(|branch| team.button_works(branch)), [true, true]);
}

#[test]
fn a_request_that_may_be_for_a_release_branch_is_mended_only_by_name() {
    // The release branch has no commit of its own, has one that the hotfix builds on, or has gained one since.
    for (before, after) in [(false, false), (true, false), (false, true)] {
        let team = Protocol::Branch.team();
        let host = &team.host;
        let start = |branch: &str, from: &str| host.git(&format!("switch -qC {branch} {from}"));
        start("release", "main");
        if before {
            host.write("src/version.txt", "1.0\n").commit("Release");
        }
        start("hotfix", "release");
        host.free(ONE, "done").write("src/fix.txt", "fix\n").commit("Fix");
        if after {
            start("release", "release");
            host.write("src/version.txt", "1.0\n").commit("Release");
        }
        host.git("switch -q main");
        team.edit_trunk(|repo| repo.write("src/unreleased.txt", "new\n"));
        start("feature", "main");
        host.free(ONE, "done").write("src/feature.txt", "work\n").commit("Feature");
        host.git("push -q --no-verify origin release hotfix feature");
        host.git("switch -q main");
        team.edit_trunk(|repo| repo.free(TWO, "done"));
        team.remote.git("update-ref refs/pull/1/head hotfix");
        team.remote.git("update-ref refs/pull/2/head feature");

        let (bot, untouched) = (team.member("bot"), ["hotfix", "release"].map(|branch| team.tip(branch)));
        let mend = bot.backlock("mend --push");
        mend.exits(1).says("mended feature").says("left hotfix: its request may be aimed at release");
        assert_eq!(["hotfix", "release"].map(|branch| team.tip(branch)), untouched);
        bot.backlock("mend hotfix --push").ok().says("mended hotfix");
    }
}

#[test]
fn a_branch_that_was_squashed_and_kept_is_not_touched() {
    let team = Protocol::Branch.team();
    team.propose("code", |repo| repo.free(ONE, "done").write("src/work.txt", "work\n"));
    team.propose("words", |repo| repo.free(THREE, "blocked"));
    for (request, branch) in [(1, "code"), (2, "words")] {
        team.remote.git(&format!("update-ref refs/pull/{request}/head {branch}"));
        team.host.git(&format!("merge -q --squash {branch}"));
        team.edit_trunk(|repo| repo);
    }
    team.edit_trunk(|repo| repo.free(TWO, "done").write("src/other.txt", "other\n"));
    let (bot, before) = (team.member("bot"), team.published());
    for names in ["", "code words"] {
        assert_eq!(
            bot.backlock(&format!("mend {names} --push --json")).ok().json()["landed"],
            json!(["code", "words"])
        );
    }
    assert_eq!(team.published(), before);
}

#[test]
fn a_branch_has_not_landed_because_the_trunk_wrote_the_same_line_for_another_item() {
    let team = Protocol::Branch.team();
    team.propose("ann", |repo| repo.free(ONE, "done"));
    team.edit_trunk(|repo| repo.free(TWO, "done"));
    team.member("bot").backlock("mend ann --push").ok().says("mended ann");
}

#[test]
fn a_request_whose_ref_lags_behind_a_mend_is_mended_again_but_not_for_ever() {
    let team = neighbours(Protocol::Branch.team(), &["ann"]);
    let bot = team.member("bot");
    team.remote.git("update-ref refs/pull/1/head ann");
    for (time, status, mended) in [
        ("15:00", "blocked", json!(["ann"])),
        ("15:01", "ready", json!(["ann"])),
        ("15:02", "rejected", json!(["ann"])),
        ("15:11", "done", json!([])),
    ] {
        team.edit_trunk(|repo| repo.free(TWO, status));
        assert!(!team.button_works("ann"));
        assert_eq!(bot.at(time).backlock("mend --push --json").ok().json()["mended"], mended, "{time}");
    }
}

#[test]
fn without_push_the_commit_is_made_and_no_branch_moves() {
    let team = neighbours(Protocol::Branch.team(), &["ann"]);
    let (bot, before) = (team.member("bot"), team.published());
    let commit = bot.backlock("mend origin/ann ann --json").rows("merges", &["commit"]).concat();
    assert_eq!(bot.git(&format!("rev-parse {commit}^")), team.tip("ann"));
    assert_eq!(team.published(), before);
    team.remote.backlock("mend ann").ok().says("can mend ann");
    team.remote.backlock("mend ann --push").exits(2).warns("no remote");
    bot.backlock("mend nobody").exits(2).warns("origin has no branch `nobody`");
    team.while_remote_is_away(|| bot.backlock("mend ann")).exits(4);
}

#[test]
fn what_needs_a_person_is_left_untouched_and_named() {
    let team = neighbours(Protocol::Branch.team(), &["ann"]);
    team.propose("code", |repo| repo.free(ONE, "done").write(CODE, "theirs\n"));
    team.propose("twice", |repo| repo.file_item("BL-0004", "Gift cards"));
    team.propose("deleted", |repo| repo.remove(FILE));
    team.edit_trunk(|repo| repo.write(CODE, "ours\n").file_item("BL-0004", "Wish lists"));
    let tips = || ["code", "twice", "deleted"].map(|branch| team.tip(branch));
    let (bot, before) = (team.member("bot"), tips());
    let mend = bot.backlock("mend code twice deleted ann --push");
    mend.exits(1).says("mended ann").says(&format!("left code: it conflicts with main in {CODE}"));
    mend.says("`backlock renumber BL-0004`").says(&format!("left deleted: it conflicts with main in {FILE}"));
    assert_eq!(tips(), before);
    assert_eq!(bot.backlock("mend code --json").exits(1).json()["left"][0]["files"], json!([CODE]));
}

#[test]
fn a_checked_out_branch_supplies_no_setting_attribute_or_hook() {
    let team = neighbours(Protocol::Branch.team(), &["ann"]);
    team.propose("loose", |repo| {
        repo.append(SETTINGS, "trunk = \"ann\"\n[journal]\nappend-only = [\"src/**\"]\n").write(CODE, "theirs\n");
        repo.append(".gitattributes", "*.txt merge=union\n").script("hooks/pre-push", "exit 1")
    });
    team.edit_trunk(|repo| repo.write(CODE, "ours\n"));
    let bot = team.member_with("bot", "--branch loose");
    bot.git("config core.hooksPath hooks");
    let report = bot.backlock("mend loose ann --push --json").exits(1).json();
    assert_eq!((&report["mended"], &report["left"][0]["files"]), (&json!(["ann"]), &json!([CODE])));
}

#[test]
fn a_protected_branch_does_not_hold_up_the_others() {
    let team = neighbours(Protocol::Branch.team(), &["ann", "ben"]);
    team.remote.script("hooks/pre-receive", "if grep -q heads/ann; then echo 'ann is protected'; exit 1; fi");
    let mend = team.member("bot").backlock("mend ann ben --push");
    mend.exits(4).says("left ann: origin denied the push: ann is protected").says("mended ben");
    assert_eq!(["ann", "ben"].map(|branch| team.button_works(branch)), [false, true]);
}

#[cfg(unix)]
#[test]
fn a_branch_that_moves_or_goes_meanwhile_stays_so() {
    let team = neighbours(Protocol::Branch.team(), &["ann", "ben", "cy"]);
    let bot = team.member("bot");
    // What git runs for the remote's end of a push.
    let meanwhile = "git -C \"$1\" branch -qD ann; git -C \"$1\" branch -qf ben ben^; exec git receive-pack \"$1\"";
    bot.script(".git/receive", meanwhile).git("config remote.origin.receivepack .git/receive");
    let start = team.tip("ben^");
    bot.backlock("mend ann ben cy --push").exits(1).says("left ann: it was moved").says("left ben").says("mended cy");
    assert_eq!((team.remote.git("branch --list ann"), team.tip("ben")), (String::new(), start));
}

#[test]
fn any_kind_of_clone_can_mend_but_a_shallow_one() {
    let kinds = ["--bare", "--no-checkout", "--single-branch", "--no-local --filter=blob:none", "--no-local --depth 1"];
    for options in kinds {
        let team = neighbours(Protocol::Branch.team(), &["ann"]);
        team.remote.git("config uploadpack.allowFilter true");
        let mend = team.remote.clone_with("bot", options).backlock("mend ann --push");
        if options.contains("depth") {
            mend.exits(1).says("git fetch --unshallow");
        } else {
            mend.ok().expect(team.button_works("ann"), format_args!("a mended branch with {options}"));
        }
    }
    let project = Protocol::Branch.project(&World::new(), "--object-format=sha256", &[]);
    let team = neighbours(Team::around(Protocol::Branch, project), &["ann"]);
    team.host.worktree("linked").backlock("mend ann --push").ok().says("mended ann");
}

#[test]
#[cfg(unix)]
fn a_push_that_lands_but_reports_failure_counts_as_mended() {
    let team = neighbours(Protocol::Branch.team(), &["ann"]);
    let outcome = team.member("bot").shimmed("mend ann --push --json", crate::shim::PUSH_LANDS_BUT_FAILS).run();
    assert_eq!(outcome.ok().json()["mended"], json!(["ann"]));
    assert!(team.button_works("ann"));
}
