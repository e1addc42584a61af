//! `install` and `uninstall`: the driver, the attributes, and leaving no trace.

use std::fs;

use crate::backlog::{FILE, backlog};
use crate::outcome::race;
use crate::setup::*;
use crate::world::{Repo, World};

const LINES: &str = "**/BACKLOG.md merge=backlock\n**/ARCHIVE.md merge=backlock\n**/FUTURE.md merge=backlock\n";

fn is_sent_to_driver(repo: &Repo, path: &str) -> bool {
    repo.cmd("git check-attr merge --").arg(path).run().ok().stdout.ends_with("merge: backlock\n")
}

#[track_caller]
fn assert_leaves_no_trace(repo: &Repo, options: &str) {
    assert_unchanged_by(repo, || {
        repo.backlock(&format!("install {options}")).ok();
        repo.backlock("uninstall").ok();
    });
}

#[test]
fn one_command_sets_up_the_hooks_and_the_driver() {
    let repo = fresh();
    repo.backlock("install").ok().says("advisory").says("git add .gitattributes").never_says("exclusive");
    assert_eq!(repo.read(".gitattributes"), LINES);
    repo.commit("Set up backlock");
    assert_commits_are_judged(&repo);
    assert_driver_merges(&repo);
}

#[test]
fn a_second_install_changes_nothing() {
    let repo = fresh();
    repo.backlock("install --shared-ref --agents").ok();
    assert_unchanged_by(&repo, || {
        repo.backlock("install --shared-ref --agents").ok().says("nothing changed");
        assert_eq!(repo.backlock("install --json").ok().json()["changes"], serde_json::json!([]));
    });
}

#[test]
fn installs_that_race_give_the_result_of_one() {
    let (alone, raced) = (fresh(), fresh());
    alone.backlock("install").ok();
    for outcome in race((0..6).map(|_| raced.cmd("backlock install"))) {
        outcome.ok();
    }
    for path in [".gitattributes", ".git/config", ".git/info/attributes", ".git/hooks/pre-push"] {
        assert_eq!(raced.read(path), alone.read(path), "{path}");
    }
}

#[test]
fn uninstall_puts_the_clone_back_byte_for_byte() {
    let repo = fresh();
    assert_leaves_no_trace(&repo, "");
    assert_leaves_no_trace(&repo, "--shared-ref --agents");
    fs::remove_dir(repo.path(".git/hooks")).unwrap();
    assert_leaves_no_trace(&repo, "");
}

#[test]
fn uninstall_clears_what_use_has_left_in_every_worktree() {
    let repo = fresh();
    repo.publish();
    let linked = repo.worktree("linked");
    repo.backlock("install --shared-ref").ok();
    linked.backlock("whoami --set ann-1").ok();
    repo.backlock("acquire BL-1").ok();
    repo.backlock("uninstall").ok();
    let files = snapshot(&repo.cd(".git"));
    let left: Vec<_> =
        files.keys().filter(|path| path.ends_with("backlock") && !path.ends_with("refs/backlock")).collect();
    assert_eq!(repo.git("for-each-ref --format=%(refname) refs/backlock"), "refs/backlock/locks/backlog");
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn uninstall_keeps_the_locks_of_a_repository_that_has_no_remote() {
    let repo = fresh();
    install(&repo, "--shared-ref");
    repo.by("ann-1").backlock("acquire BL-1").ok();
    repo.backlock("uninstall").ok();
    repo.by("bob-1").backlock("acquire BL-1").exits(3);
}

#[test]
fn uninstall_restores_files_with_odd_line_ends() {
    let repo = fresh();
    repo.append(".git/config", "[alias]\n\tst = status # mine");
    for attributes in ["*.png binary", "*.png binary\r\n*.jpg binary", "\u{feff}*.png binary\r\n", ""] {
        repo.write(".git/info/attributes", attributes);
        assert_leaves_no_trace(&repo, "");
    }
}

#[test]
fn uninstall_gives_back_a_driver_of_the_same_name() {
    let repo = fresh();
    repo.git("config merge.backlock.name Mine");
    assert_leaves_no_trace(&repo, "");
    repo.git("config merge.backlock.driver 'mine %A'");
    assert_leaves_no_trace(&repo, "");
}

#[test]
fn uninstall_keeps_tracked_files_and_later_changes() {
    let repo = fresh();
    repo.backlock("install --agents").ok();
    repo.git("add .gitattributes");
    repo.git("config alias.st status");
    repo.append("AGENTS.md", "Mine.\n").append(".git/info/attributes", "*.png binary\n");
    repo.backlock("uninstall").ok();
    assert_eq!(repo.read(".gitattributes"), LINES);
    assert!(repo.read("AGENTS.md").ends_with("Mine.\n"));
    assert_eq!(repo.read(".git/info/attributes"), "*.png binary\n");
    assert_eq!(repo.git("config alias.st"), "status");
    bundle(&repo).try_commit("Nothing judges this").ok();
}

#[test]
fn uninstall_works_with_broken_settings_and_with_nothing_installed() {
    let repo = fresh();
    assert_unchanged_by(&repo, || {
        repo.backlock("uninstall").ok().says("not installed");
    });
    install(&repo, "");
    repo.write(".backlock.toml", "tll = 3").backlock("uninstall").ok();
    repo.try_git("config merge.backlock.driver").exits(1);
}

#[test]
fn broken_settings_stop_install_before_it_writes() {
    let repo = fresh();
    repo.write(".backlock.toml", "protocl = \"branch\"\n");
    assert_unchanged_by(&repo, || {
        repo.backlock("install").exits(2).warns("protocol");
    });
}

#[test]
fn outside_a_repository_the_cause_is_named() {
    World::new().folder("plain").backlock("install").exits(2).warns("not in a git repository");
}

#[test]
fn attribute_lines_follow_the_files_own_style() {
    let crlf = LINES.replace('\n', "\r\n");
    let cases = [
        ("* text=auto", format!("* text=auto\n{LINES}")),
        ("\u{feff}* text=auto\r\n", format!("\u{feff}* text=auto\r\n{crlf}")),
        ("# **/BACKLOG.md merge=backlock\n", format!("# **/BACKLOG.md merge=backlock\n{LINES}")),
        ("BACKLOG.md\ttext merge=backlock\n", LINES.replace("**/BACKLOG.md ", "BACKLOG.md\ttext ")),
        (&format!("\u{feff}{crlf}"), format!("\u{feff}{crlf}")),
    ];
    let repo = fresh();
    for (before, after) in cases {
        repo.write(".gitattributes", before).backlock("install").ok();
        assert_eq!(repo.read(".gitattributes"), after);
    }
}

#[test]
fn a_utf16_attributes_file_is_named_and_left_alone() {
    let repo = fresh();
    repo.write(".gitattributes", b"\xFF\xFE*\0 \0t\0e\0x\0t\0\n\0");
    assert_unchanged_by(&repo, || {
        repo.backlock("install").exits(2).warns(".gitattributes").warns("UTF-16");
    });
}

#[test]
fn the_journal_gets_its_line_where_the_agents_folder_exists() {
    let repo = fresh();
    repo.backlock("install").ok();
    assert_eq!(repo.read(".gitattributes"), LINES);
    repo.write(".agents/state.md", "").backlock("install").ok();
    assert_eq!(repo.read(".gitattributes"), format!("{LINES}.agents/*.jsonl merge=backlock\n"));
}

#[test]
fn git_reads_the_backlog_patterns_as_backlock_does() {
    let repo = fresh();
    repo.write(".backlock.toml", "backlog = ['TODO.md', 'my plans/[q1]*.md', 'tasks', '#hash/*.md']\n");
    repo.backlock("install").ok();
    repo.remove(".git/info/attributes");
    for path in ["TODO.md", "my plans/[q1] a.md", "tasks/deep/a.md", "#hash/a.md"] {
        assert!(is_sent_to_driver(&repo, path), "{path}");
    }
    for path in ["sub/TODO.md", "my plans/q.md", FILE] {
        assert!(!is_sent_to_driver(&repo, path), "{path}");
    }
}

#[test]
fn the_driver_runs_on_a_branch_from_before_the_attribute_lines() {
    let repo = fresh();
    repo.git("branch old");
    install(&repo, "");
    repo.git("switch -q old");
    assert_driver_merges(&repo);
}

#[test]
fn one_install_covers_every_worktree() {
    let repo = fresh();
    let (first, second) = (repo.worktree("first"), repo.worktree("second"));
    first.cd("src").backlock("install").ok().says("git add ../.gitattributes");
    for place in [&repo, &second, &repo.worktree("later")] {
        assert_commits_are_judged(place);
    }
    assert_driver_merges(&second);
    second.backlock("uninstall").ok();
    bundle(&repo).try_commit("Nothing judges this").ok();
}

#[test]
fn every_kind_of_repository_can_be_set_up() {
    let world = World::new();
    let reftable = world.git_is_at_least(2, 45).then_some("--ref-format=reftable");
    for (index, options) in
        ["--object-format=sha256", "--separate-git-dir ../apart.git"].into_iter().chain(reftable).enumerate()
    {
        let repo = world.init(&format!("repo{index}"), options);
        repo.write(FILE, backlog(2)).backlock("install").ok();
        repo.backlock("doctor").ok();
        repo.try_commit("First").ok();
        assert_commits_are_judged(&repo);
    }
}

#[cfg(unix)]
#[test]
fn odd_characters_in_paths_stay_text() {
    let odd = "it's 100%A \"$(false)\" é\\n;#@EVENT@";
    let repo = World::new().repo(&format!("repo {odd}"), &[(FILE, &backlog(2))]);
    install_from_copy(&repo, &format!("bin {odd}"), "");
    repo.commit("Set up backlock");
    diverge(&repo);
    git_on_short_path(&repo, "merge other").ok().never_says("missing");
    bundle(&repo).git("add -A");
    git_on_short_path(&repo, "commit -m Bundle").fails().says("bundled-lock");
    repo.backlock("doctor").ok();
}

#[test]
fn a_clone_can_be_moved() {
    let repo = fresh();
    install(&repo, "");
    let moved = repo.world.folder("elsewhere").cd("moved");
    fs::rename(&repo.root, &moved.root).unwrap();
    assert_commits_are_judged(&moved);
    assert_driver_merges(&moved);
}

#[cfg(unix)]
#[test]
fn a_missing_or_broken_binary_leaves_both_sides_in_markers() {
    for stand_in in [None, Some(""), Some("exit 0"), Some("exit 1"), Some("exit 101"), Some("kill -9 $$")] {
        let repo = fresh();
        fs::remove_file(install_from_copy(&repo, "bin", "")).unwrap();
        if let Some(script) = stand_in {
            repo.world.folder("bin").script("backlock", script);
        }
        diverge(&repo);
        git_on_short_path(&repo, "merge other").exits(1).says("missing or failed");
        let merged = repo.backlog();
        assert!(
            crate::backlog::has_markers(&merged) && merged.contains("Ours") && merged.contains("Theirs"),
            "{stand_in:?}: {merged}"
        );
    }
}

#[cfg(unix)]
#[test]
fn without_the_binary_git_still_merges_what_it_can() {
    let repo = fresh();
    fs::remove_file(install_from_copy(&repo, "bin", "")).unwrap();
    repo.git("switch -q -c other");
    repo.note("BL-0001", "Theirs").commit("Note");
    repo.git("switch -q main");
    repo.note("BL-0002", "Ours").commit("Note");
    git_on_short_path(&repo, "merge other").ok();
    assert!(repo.backlog().contains("Theirs") && repo.backlog().contains("Ours"));
}
