//! `write-back = "sync"`, and `sync` under either write-back.

use crate::backlog::{ARCHIVE, FILE, FREE, backlog, field, lock, section, summary_status, with_fields};
use crate::outcome::race;
use crate::team::{CODE, LOCK_REF, ONE, Protocol, SETTINGS, THREE, TWO, Team};
use crate::world::Repo;

pub const SYNC: &str = "write-back = \"sync\"\n";
const FOUR: &str = "BL-0004";
const BRANCH: &str = "backlock/sync";

fn team() -> Team {
    Protocol::Shared.team_with(&[(SETTINGS, SYNC)])
}

fn on_trunk(team: &Team) -> String {
    team.remote.git(&format!("show main:{FILE}")) + "\n"
}

fn run(repo: &Repo, lines: &[&str]) {
    for line in lines {
        repo.backlock(line).ok();
    }
}

/// Presses the squash button with a title for a message, and deletes the branch.
fn squash_sync(team: &Team) {
    team.edit_trunk(|host| {
        host.git(&format!("merge -q --squash origin/{BRANCH}"));
        host
    });
    team.remote.git(&format!("branch -D {BRANCH}"));
}

#[test]
fn new_says_when_the_file_that_it_names_lacks_the_item() {
    for (team, awaits_sync) in [(team(), true), (Protocol::Shared.team(), false)] {
        let ann = team.member("ann");
        assert_eq!(ann.backlock("new Export").ok().stdout.contains("until `backlock sync`"), awaits_sync);
        assert_eq!(ann.read(FILE).contains(FOUR), !awaits_sync);
    }
}

#[test]
fn the_setting_needs_the_shared_ref_and_binds_older_branches() {
    let alone = Protocol::Branch.alone();
    alone.append(SETTINGS, SYNC).backlock("status").exits(2).warns("needs `protocol = \"shared-ref\"`");

    let team = Protocol::Shared.team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    team.edit_trunk(|host| host.append(SETTINGS, SYNC));
    run(&ann, &["acquire BL-1", "release BL-1 --status done"]);
    assert_eq!(ben.backlock("new Export --json").item_id(), FOUR);
    assert_eq!([ann.git("status --porcelain"), ben.git("status --porcelain")], ["", ""]);
}

#[test]
fn all_that_waited_is_written_once() {
    let team = team();
    let [ann, ben, bot] = team.workers(["ann", "ben", "bot"]);
    let before = ann.checkout_state();
    run(&ann, &["acquire BL-1", "release BL-1 --status blocked --blocker 'no key' --test 'fail: slow' --note first"]);
    run(&ben, &["acquire BL-1", "release BL-1 --status done --note second"]);
    run(&ann, &["set BL-2 --priority P0", "new Export --body 'As CSV.'"]);
    assert_eq!(ann.checkout_state(), before);

    bot.backlock("sync --check").exits(1).says(ONE).says(FOUR);
    assert_eq!(bot.backlock("sync --push --json").ok().json()["branch"], "main");
    let text = on_trunk(&team);
    assert_eq!([field(&text, ONE, "Status"), summary_status(&text, ONE)], ["done", "done"]);
    assert_eq!([field(&text, ONE, "Test"), field(&text, TWO, "Priority")], ["fail: slow", "P0"]);
    for said in ["**Notes:** first", "**Blocker:** no key", "**Notes:** second", "As CSV."] {
        assert_eq!(text.matches(said).count(), 1, "{said} in {text}");
    }
    assert_eq!(team.remote.git(&format!("ls-tree {LOCK_REF} waiting")), "");
    let published = team.published();
    bot.backlock("sync --push").ok().says("up to date");
    assert_eq!(team.published(), published);
    bot.backlock("sync").ok().warns("git merge origin/main");
    bot.git("merge -q origin/main");
    bot.backlock("sync --check").ok();
}

#[test]
fn an_item_in_the_ledger_alone_is_offered_locked_and_depended_on() {
    let team = team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    run(&ann, &["new Export --status ready --priority P0", "set BL-1 --deps export --priority P0"]);
    run(&ann, &["set BL-2 BL-3 --status blocked"]);
    assert_eq!(ben.backlock("next --acquire --json").item_id(), FOUR);
    ann.backlock("acquire BL-4").exits(3);
    assert_eq!(ann.offered(), "nothing");
    run(&ben, &["release BL-4 --status done --note shipped"]);
    assert_eq!(ann.offered(), ONE);
    run(&ann, &["sweep --fix", "sync"]);
    assert_eq!([ann.field(FOUR, "Status"), ann.field(ONE, "Deps")], ["done", FOUR]);
    assert!(section(&ann.backlog(), FOUR).contains("shipped"));
}

#[test]
fn a_newer_edit_by_hand_stands() {
    let team = team();
    let ann = team.worker("ann");
    run(&ann, &["set BL-1 BL-2 --status blocked --priority P0 --field Test=pass"]);
    let by_hand = [("Status", "rejected"), ("Priority", "P3"), ("Test", "fail")];
    team.at_ten().edit_trunk(|host| host.set(ONE, &by_hand));
    run(&ann, &["sync --push"]);
    let text = on_trunk(&team);
    assert_eq!(by_hand.map(|(name, _)| field(&text, ONE, name)), ["rejected", "P3", "fail"]);
    assert_eq!(by_hand.map(|(name, _)| field(&text, TWO, name)), ["blocked", "P0", "pass"]);
}

impl Team {
    fn at_ten(&self) -> &Team {
        self.world.at("10:00");
        self
    }
}

#[test]
fn what_was_written_and_then_undone_by_hand_does_not_come_back() {
    let team = team();
    let ann = team.member("ann");
    run(
        &ann,
        &["acquire BL-1", "release BL-1 --status done --note why", "set BL-2 --priority P0", "new Export", "sync"],
    );
    ann.try_commit("Any words").ok();
    ann.git("push -q");
    team.at_ten().edit_trunk(|host| host.write(FILE, backlog(3)));
    ann.backlock("sync --push").ok().says("up to date");
    assert_eq!(on_trunk(&team), backlog(3));
}

#[test]
fn a_change_follows_its_item_into_the_archive() {
    let team = team();
    let ann = team.worker("ann");
    run(&ann, &["acquire BL-1", "release BL-1 --note why"]);
    team.edit_trunk(|host| host.move_item(ONE, ARCHIVE));
    run(&ann, &["sync --push"]);
    assert!(team.remote.git(&format!("show main:{ARCHIVE}")).contains("**Notes:** why"));
}

#[test]
fn syncs_that_race_each_other_and_new_changes_lose_nothing() {
    let team = team();
    let [ann, ben, cy] = team.workers(["ann", "ben", "cy"]);
    run(&cy, &["new First", "set BL-1 --priority P0 --status blocked"]);
    let again = cy.cmd("backlock set BL-1 --priority P3 --status under-review");
    for outcome in race([ann.cmd("backlock sync --push"), ben.cmd("backlock sync --push"), again]) {
        outcome.ok();
    }
    run(&ann, &["sync --push"]);
    let text = on_trunk(&team);
    assert_eq!([field(&text, ONE, "Priority"), field(&text, ONE, "Status")], ["P3", "under-review"]);
    assert_eq!(text.matches("— First").count(), 1);
}

#[test]
fn a_sync_that_lands_late_does_not_undo_what_was_set_meanwhile() {
    let team = team();
    let [ann, ben] = [team.member("ann"), team.worker("ben")];
    run(&ann, &["set BL-1 --priority P0 --status blocked", "new Export", "sync --commit"]);
    run(&ben, &["set BL-1 BL-4 --priority P3 --status ready"]);
    ann.git("push -q");
    run(&ben, &["sync --push"]);
    let text = on_trunk(&team);
    for id in [ONE, FOUR] {
        assert_eq!([field(&text, id, "Priority"), field(&text, id, "Status")], ["P3", "ready"]);
    }
}

#[test]
fn a_denied_sync_waits_on_a_branch_that_may_be_closed_or_squashed() {
    let team = team();
    let ann = team.worker("ann");
    team.protect("refs/heads/main");
    run(&ann, &["set BL-1 --priority P0 --status blocked", "new Export"]);
    ann.backlock("sync --push").ok().says(BRANCH);
    let published = team.published();
    ann.at("09:30").backlock("sync --push").ok().says(BRANCH);
    assert_eq!(team.published(), published);

    team.remote.git(&format!("branch -D {BRANCH}"));
    run(&ann, &["sync --push", "new Import", "sync --push", "set BL-1 BL-4 --priority P3 --status ready"]);
    squash_sync(team.at_ten());
    assert_eq!(ann.shown(ONE)["status"], "ready");
    run(&ann, &["sync --push"]);
    squash_sync(&team);
    let text = on_trunk(&team);
    for id in [ONE, FOUR] {
        assert_eq!([field(&text, id, "Priority"), field(&text, id, "Status")], ["P3", "ready"]);
    }
    assert_eq!([text.matches("— Export").count(), text.matches("— Import").count()], [1, 1]);
    ann.backlock("sync --push").ok().says("up to date");
}

#[test]
fn a_commit_that_someone_added_to_the_sync_branch_is_kept() {
    let team = team();
    let [ann, ben] = team.workers(["ann", "ben"]);
    team.protect("refs/heads/main");
    run(&ann, &["new Export", "sync --push"]);
    ben.git("fetch -q");
    ben.git(&format!("switch -q {BRANCH}"));
    ben.note(FOUR, "A reviewer's words.").commit("Explain");
    ben.git("push -q");
    run(&ann, &["new Import"]);
    ann.backlock("sync --push").exits(4).warns("Explain");
    team.squash(BRANCH);
    ann.backlock("sync --push").ok().says(BRANCH);
    team.protect("refs/heads/*");
    run(&ann, &["new Print"]);
    ann.backlock("sync --push").exits(4).warns("GH006");
}

#[test]
fn an_id_that_the_trunk_gave_to_another_item_is_replaced() {
    let team = team();
    let ann = team.worker("ann");
    run(&ann, &["new Export --body 'As CSV.'", "set BL-4 --priority P0"]);
    team.edit_trunk(|host| host.file_item(FOUR, "Paint the shed"));
    ann.backlock("status").ok().warns("Export");
    ann.backlock("sync --check").exits(1);
    ann.backlock("sync --push").ok().warns("is now BL-0005");
    let text = on_trunk(&team);
    assert!(section(&text, "BL-0005").contains("As CSV."));
    assert_eq!([field(&text, "BL-0005", "Priority") == "P0", field(&text, FOUR, "Priority") == "P0"], [true, false]);
}

#[test]
fn a_commit_holds_the_sync_alone_and_own_edits_stay() {
    let ann = team().worker("ann");
    run(&ann, &["set BL-1 BL-3 --status blocked --priority P0"]);
    ann.note(TWO, "Staged.").write(CODE, "v2\n").git("add -A");
    ann.set(THREE, &[("Status", "rejected"), ("Priority", "P3")]);
    run(&ann, &["sync --commit"]);
    assert_eq!(ann.git("show --format= --name-only"), FILE);
    let committed = ann.git(&format!("show HEAD:{FILE}"));
    assert!(field(&committed, ONE, "Status") == "blocked" && !committed.contains("Staged."));
    assert_eq!(ann.git("diff --cached --name-only"), format!("{FILE}\n{CODE}"));
    assert!(!ann.git("diff --cached").contains("-| Status"));
    assert_eq!([ann.field(THREE, "Status"), ann.field(THREE, "Priority")], ["rejected", "P3"]);
    assert_eq!(ann.field(ONE, "Priority"), "P0");
}

#[test]
fn a_status_that_sync_wrote_here_is_not_taken_for_the_users_own() {
    let ann = team().worker("ann");
    run(&ann, &["set BL-1 --status blocked --priority P0", "sync", "set BL-1 --status ready --priority P1"]);
    assert_eq!(ann.shown(ONE)["status"], "ready");
    run(&ann, &["set BL-1 --priority P2", "sync", "sync --check"]);
    assert_eq!([ann.field(ONE, "Status"), ann.field(ONE, "Priority")], ["ready", "P2"]);
}

#[test]
fn what_only_a_branch_says_is_not_written() {
    let team = team();
    let ann = team.worker("ann");
    ann.set(ONE, &[("Status", "done")]).commit("Finish");
    ann.git("push -q origin ann");
    team.member("bot").backlock("sync --push").ok().says("up to date");
}

#[test]
fn a_lock_whose_hold_has_ended_is_cleared_from_the_trunk() {
    let held = [("Lock", &*lock("ann-1", "11:00")), ("Status", "in-progress")];
    let text = with_fields(&with_fields(&backlog(3), ONE, &held), TWO, &held);
    let team = Protocol::Shared.team_with(&[(SETTINGS, SYNC), (FILE, &text)]);
    let ann = team.worker("ann");
    run(ann.at("09:30"), &["release BL-1 --status done"]);
    assert_eq!(ann.git("status --porcelain"), "");
    run(&team.member("bot"), &["sync --push"]);
    let text = on_trunk(&team);
    assert_eq!([ONE, TWO].map(|id| field(&text, id, "Lock")), [FREE, held[0].1]);
}

#[test]
fn a_release_whose_file_change_never_landed_is_written() {
    let team = Protocol::Shared.team();
    let ann = team.worker("ann");
    run(&ann, &["acquire BL-1", "release BL-1 --status done --test pass --note why", "sync --check"]);
    run(&team.member("bot"), &["sync --push"]);
    assert_eq!(on_trunk(&team), ann.backlog());
}

#[test]
fn a_release_says_when_the_item_is_not_in_the_working_tree() {
    let team = Protocol::Shared.team();
    let ann = team.worker("ann");
    team.edit_trunk(|host| host.file_item(FOUR, "Export"));
    run(&ann, &["acquire BL-4"]);
    ann.backlock("release BL-4 --status done --note why").ok().warns("not in this working tree");
    run(&ann, &["sync --push"]);
    assert_eq!(section(&on_trunk(&team), FOUR).matches("**Notes:** why").count(), 1);
}

#[test]
fn a_note_that_waits_and_one_in_the_record_are_both_written_in_order() {
    let team = Protocol::Shared.team();
    let ann = team.worker("ann");
    team.edit_trunk(|host| host.file_item(FOUR, "Export"));
    run(&ann, &["acquire BL-4", "release BL-4 --note first --test fail"]);
    run(&team.worker("ben"), &["acquire BL-4", "release BL-4 --status done --note second --test pass"]);
    run(&ann, &["sync --push"]);
    let text = on_trunk(&team);
    assert!(text.contains("**Notes:** first\n\n**Notes:** second"), "{text}");
    assert_eq!(field(&text, FOUR, "Test"), "pass");
}

#[test]
fn with_no_remote_a_push_is_a_commit() {
    let ann = Protocol::Shared.project(&crate::world::World::new(), "", &[(SETTINGS, SYNC)]);
    run(&ann, &["new Export", "sync --push", "sync --check"]);
    assert_eq!(ann.git("status --porcelain"), "");
    assert!(ann.backlog().contains("Export"));
}

/// Takes the first item, commits work on it, says that it is done, and pushes.
fn finish_on_a_branch(team: &Team) -> Repo {
    let ann = team.worker("ann");
    run(&ann, &["acquire BL-1"]);
    ann.write(CODE, "v2\n").commit("Do the work");
    run(&ann, &["done BL-1"]);
    ann.commit("Hand it in");
    ann.git("push -q origin ann");
    ann
}

#[test]
fn finished_work_is_written_as_under_review_and_as_done_once_it_has_landed() {
    let team = team();
    let (ann, bot) = (finish_on_a_branch(&team), team.member("bot"));
    assert_eq!(ann.backlog(), backlog(3));
    run(&bot, &["sync --push", "sweep --fix"]);
    assert_eq!(field(&on_trunk(&team), ONE, "Status"), "under-review");
    team.at_ten().squash("ann");
    team.remote.git("branch -D ann");
    run(&bot, &["sync --push"]);
    assert_eq!(field(&on_trunk(&team), ONE, "Status"), "done");
    bot.backlock("sync --push").ok().says("up to date");
}

#[test]
fn a_request_that_brings_its_own_status_is_not_given_a_conflict() {
    let team = Protocol::Shared.team();
    let ann = team.worker("ann");
    ann.write(CODE, "v2\n").commit("Do the work");
    run(&ann, &["done BL-1", "sync --check"]);
    team.member("bot").backlock("sync --push").ok().says("up to date");
}

#[test]
fn work_that_a_trunk_commit_closed_is_written_under_either_protocol() {
    for team in crate::team::teams() {
        team.host.write(CODE, "v2\n").at("09:30").commit("Do it. Closes BL-0002");
        team.host.git("push -q --no-verify");
        run(&team.member("bot"), &["sync --push"]);
        assert_eq!(field(&on_trunk(&team), TWO, "Status"), "done");
    }
}

#[test]
fn a_list_that_the_checkout_lacks_is_not_started_again() {
    let team = team();
    let ann = team.worker("ann");
    team.edit_trunk(|host| host.write("van/BACKLOG.md", "- [ ] Wash it\n"));
    run(&ann, &["new 'Dry it' --file van/BACKLOG.md", "sync"]);
    assert_eq!(ann.git("status --porcelain"), "");
    run(&ann, &["sync --push"]);
    assert_eq!(team.remote.git("show main:van/BACKLOG.md"), "- [ ] Wash it\n- [ ] Dry it");
}

#[test]
fn a_shallow_clone_keeps_an_edit_by_hand_too() {
    let team = team();
    run(&team.worker("ann"), &["set BL-1 BL-2 --priority P0"]);
    team.at_ten().edit_trunk(|host| host.set(ONE, &[("Priority", "P3")]));
    team.edit_trunk(|host| host.write(CODE, "v2\n"));
    run(&team.member_with("bot", "--no-local --depth 1"), &["sync --push"]);
    assert_eq!([ONE, TWO].map(|id| field(&on_trunk(&team), id, "Priority").to_owned()), ["P3", "P0"]);
}

#[test]
fn an_item_filed_by_hand_takes_no_text_from_one_that_waits() {
    for (by_hand, id) in
        [("Fix logout timeout", "BL-0005"), ("Fix login timeout", FOUR), ("Fix the login timeout", FOUR)]
    {
        let team = team();
        let ann = team.worker("ann");
        run(&ann, &["new 'Fix login timeout' --body 'After an hour.'"]);
        team.edit_trunk(|host| host.file_item(FOUR, by_hand));
        run(&ann, &["sync --push"]);
        ann.backlock("sync --push").ok().says("up to date");
        assert_eq!(section(&on_trunk(&team), id).matches("After an hour.").count(), 1, "{by_hand}");
    }
}

#[test]
fn a_lock_or_a_status_goes_along_to_the_fresh_id() {
    for (command, expected) in [("acquire BL-4", ["in-progress", "ann-1"]), ("done BL-4", ["done", "nobody"])] {
        let team = team();
        let [ann, bot] = team.workers(["ann", "bot"]);
        run(ann.at("09:10"), &["new Export --status ready", command]);
        team.at_ten().edit_trunk(|host| host.file_item(FOUR, "Paint the shed"));
        run(&bot, &["sync --push"]);
        assert_eq!([bot.status_of("BL-0005"), bot.holder_of("BL-0005")], expected);
        assert_eq!([bot.status_of(FOUR), bot.holder_of(FOUR)], ["ready", "nobody"]);
    }
}

fn with_a_checklist() -> Team {
    let settings = format!("backlog = [\"TODO.md\"]\n{SYNC}");
    Protocol::Shared.team_with(&[(SETTINGS, &settings), ("TODO.md", "- [ ] Wash it\n- [ ] Dry it\n")])
}

#[test]
fn a_title_that_starts_like_an_id_is_written_once_as_it_was_typed() {
    for title in ["T009 Wax it", "2.0 release notes", "#12 crash"] {
        let team = with_a_checklist();
        let ann = team.worker("ann");
        run(&ann, &[&format!("new '{title}'"), "sync --push", "sync --push"]);
        assert_eq!(team.remote.git("show main:TODO.md"), format!("- [ ] Wash it\n- [ ] Dry it\n- [ ] {title}"));
    }
}

#[test]
fn a_status_that_a_box_cannot_show_is_said_to_stay() {
    let ann = with_a_checklist().worker("ann");
    run(&ann, &["set wash --status rejected"]);
    for command in ["sync", "sync --push"] {
        ann.backlock(command).ok().says("TODO/wash-it stays in the ledger");
    }
}
