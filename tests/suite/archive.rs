//! `archive`, and merges in which one side has archived an item.

use crate::backlog::{ARCHIVE, FILE, backlog, field, has_markers, section, summary_status, without_item};
use crate::team::{ONE, Protocol, THREE, TWO, teams};
use crate::world::{Repo, World};

#[test]
fn closed_items_move_whole_with_their_rows_and_nothing_else_changes() {
    for eol in ["\n", "\r\n"] {
        let repo = Protocol::Branch.alone();
        let before = repo.free(ONE, "done").free(THREE, "rejected").backlog();
        repo.write(FILE, [before.replace('\n', eol).as_bytes(), b"Caf\xe9"].concat()).commit("Close two");
        assert_eq!(repo.backlock("archive --json").rows("archived", &["id"]), [ONE, THREE]);
        assert_eq!(repo.backlog(), without_item(&without_item(&before, ONE), THREE).replace('\n', eol));
        let table =
            "| ID | Title | Status |\n|---|---|---|\n| BL-0001 | Task 1 | done |\n| BL-0003 | Task 3 | rejected |";
        let archive = format!("# Archive\n\n{table}\n\n{}\n{}", section(&before, ONE), section(&before, THREE));
        assert_eq!(repo.bytes(ARCHIVE), [archive.replace('\n', eol).as_bytes(), b"Caf\xe9", eol.as_bytes()].concat());
        repo.try_commit("Archive").ok();
        repo.backlock("archive").ok().says("Nothing to archive");
        repo.backlock("archive BL-1").ok().says("Nothing to archive");
        assert_eq!(repo.git("status --porcelain"), "");
    }
}

#[test]
fn a_row_joins_the_archives_own_table_unless_a_cell_would_be_lost() {
    let file = "| ID | Title | Status | Owner |\n|---|---|---|---|\n| BL-1 | A | done | — |\n| BL-2 | B | done | Ann |\n\n\
                ### BL-1 — A\n\nStatus: done\n\n### BL-2 — B\n\nStatus: done\n";
    let old = "# Old\n\n| ID | Title | Closed |\n|---|---|---|\n| BL-9 | Z | May |\n\n### BL-9 — Z\n\nStatus: done\n";
    let repo = World::new().repo("ann", &[("BACKLOG.md", file), ("ARCHIVE.md", old)]);
    repo.backlock("archive").ok();
    let rows =
        "May |\n| BL-1 | A | — |\n\n| ID | Title | Status | Owner |\n|---|---|---|---|\n| BL-2 | B | done | Ann |\n";
    let items = &file[file.find("\n###").unwrap()..];
    assert_eq!(repo.read("ARCHIVE.md"), old.replace("May |\n", rows) + items);
}

#[test]
fn an_archived_item_satisfies_deps_and_keeps_its_id_even_where_the_settings_list_the_files() {
    let plan = "# Plan\n\n## US-01 - Ship\n\nStatus: ready\nDeps: US-02\n\n## US-02 - Build\n\nStatus: done\n";
    let repo = World::new().repo("ann", &[("docs/plan.md", plan)]).by("ann-1");
    repo.backlock("init --branch docs/plan.md").ok();
    repo.commit("Set up");
    repo.backlock("archive build").ok().says("archived US-02 in docs/ARCHIVE.md").says(".backlock.toml");
    repo.try_commit("Archive").ok();
    repo.backlock("doctor").ok();
    assert_eq!(repo.offered(), "US-01");
    assert_eq!(repo.backlock("new Polish --json").item_id(), "US-03");
}

#[test]
fn an_item_that_is_open_anywhere_stays() {
    for team in teams() {
        team.edit_trunk(|repo| repo.free(ONE, "done").free(TWO, "done"));
        let (ann, ben) = (team.member("ann"), team.worker("ben"));
        ben.at("10:00").backlock("acquire BL-1 --reopen").ok();
        ann.backlock("archive BL-2 BL-3").exits(2).warns("BL-0003 is not closed: it is ready");
        ann.backlock("archive BL-2 BL-1").exits(2).warns("ben-1 holds it");
        assert_eq!(ann.git("status --porcelain"), "");
        ann.backlock("archive").ok().says("archived BL-0002 in").says("left BL-0001: ben-1 holds it");
    }
}

#[test]
fn what_an_archive_cannot_hold_stays_and_is_named() {
    let cases = [
        ("- [x] T-1 Wash\n- [ ] T-2 Dry\n", "the layout is `tasks`"),
        ("| ID | Title | Status |\n|---|---|---|\n| T-1 | Wash | done |\n", "the layout is `table`"),
        ("---\nid: T-1\ntitle: Wash\nstatus: Done\n---\n", "the layout is `front-matter`"),
        ("## T001 - Wash\n\nStatus: done\n\n## T002 - Dry\n\nStatus: ready\n", "would change"),
        ("## T-1 - Wash\n\nState: done\n\n## T-2 - Dry\n\nState: ready\n", "would read differently"),
    ];
    for (text, reason) in cases {
        let repo = World::new().repo("ann", &[("BACKLOG.md", text)]);
        repo.backlock("archive").ok().says(reason).says("no file changed");
        repo.backlock("archive wash").exits(2).warns(reason);
        assert_eq!(repo.git("status --porcelain"), "");
    }
}

#[test]
fn a_run_that_was_cut_short_is_finished_by_the_next() {
    let repo = Protocol::Branch.alone();
    repo.free(ONE, "done").commit("Close it");
    repo.backlock("archive").ok();
    let archive = repo.read(ARCHIVE);
    repo.git(&format!("restore {FILE}"));
    repo.backlock("archive").ok();
    assert_eq!((repo.backlog(), repo.read(ARCHIVE)), (without_item(&backlog(3), ONE), archive));
}

fn archive(repo: &Repo) -> &Repo {
    repo.backlock("archive").ok();
    repo
}

fn edit(repo: &Repo) -> &Repo {
    repo.note(ONE, "Seen in production.").set(ONE, &[("Status", "rejected")]).note(TWO, "Also this.")
}

#[track_caller]
fn assert_followed(file: &str, archive: &str) {
    assert!(!file.contains(ONE) && file.contains("Also this.") && !has_markers(file), "{file}");
    assert!(section(archive, ONE).contains("Seen in production.") && !has_markers(archive), "{archive}");
    assert_eq!([field(archive, ONE, "Status"), summary_status(archive, ONE)], ["rejected"; 2]);
    assert_eq!(archive.matches("| BL-0001 |").count(), 1, "{archive}");
}

type Edit = fn(&Repo) -> &Repo;
const BOTH_WAYS: [[Edit; 2]; 2] = [[archive, edit], [edit, archive]];

fn with_one_done() -> String {
    crate::backlog::with_fields(&backlog(3), ONE, &[("Status", "done")])
}

#[test]
fn a_change_follows_its_item_into_the_archive_after_a_merge_a_rebase_or_a_squash() {
    for [on_side, on_main] in BOTH_WAYS {
        for how in ["merge side", "rebase side", "merge --squash side"] {
            let repo = Protocol::Branch.project(&World::new(), "", &[(FILE, &with_one_done())]);
            repo.git("switch -qc side");
            on_side(&repo).commit("One side");
            repo.git("switch -q main");
            on_main(&repo).commit("The other");
            repo.try_git(how).fails().says("`backlock resolve` takes the change to the archive");
            assert!(repo.backlog().contains("Seen in production."));
            repo.backlock("resolve").ok().says("BL-0001: one side archived it");
            repo.git(if how.starts_with("rebase") { "rebase --continue" } else { "commit -q --no-edit" });
            assert_followed(&repo.backlog(), &repo.read(ARCHIVE));
            assert_eq!(repo.git("status --porcelain"), "");
        }
    }
}

#[test]
fn mend_takes_a_change_into_the_archive_unless_it_reopens_the_item() {
    let and_more: Edit = |repo| {
        repo.free(THREE, "done").backlock("archive BL-3").ok();
        edit(repo)
    };
    for [on_branch, on_trunk] in BOTH_WAYS.into_iter().chain([[and_more, archive]]) {
        let team = Protocol::Branch.team_with(&[(FILE, &with_one_done())]);
        team.propose("ann", on_branch);
        team.edit_trunk(on_trunk);
        let bot = team.member("bot");
        bot.backlock("mend ann --push").ok();
        bot.backlock("check --range origin/main..origin/ann").ok();
        bot.git("switch -q ann");
        assert_followed(&bot.backlog(), &bot.read(ARCHIVE));
    }
    let team = Protocol::Branch.team_with(&[(FILE, &with_one_done())]);
    team.edit_trunk(archive);
    team.propose("ann", |repo| repo.free(ONE, "ready"));
    team.member("bot").backlock("mend ann --push").exits(1).says("BL-0001: one side removed or moved it");
}
