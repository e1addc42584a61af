//! The cache in the git folder saves work, and nothing that happens to it changes an answer.

use std::fs;

use crate::backlog::FILE;
use crate::outcome::race;
use crate::team::{CODE, ONE, Protocol, SETTINGS, THREE, TWO, Team};
use crate::world::Repo;

const CACHE: &str = ".git/backlock/cache";
const FILES: [&str; 3] = [".git/backlock/cache/history", ".git/backlock/cache/week", ".git/backlock/cache/log"];
const QUESTIONS: [&str; 5] = ["board --json", "status --all --json", "next --json", "show BL-1 --json", "log --json"];

/// Ann and Ben have both typed a lock on the first item, a commit has closed the second, and the trunk has moved on far
/// enough for a cache to be worth its while.
fn lived_in() -> Team {
    let team = Protocol::Branch.team();
    for (name, clock) in [("ann", "09:10"), ("ben", "09:05")] {
        let worker = team.worker(name);
        worker.at(clock).take(ONE, &format!("{name}-1"), "11:00").write(CODE, name);
        worker.git("commit -qam Take --no-verify");
        worker.git("push -q --no-verify -u origin HEAD");
    }
    team.host.at("09:20").commit("Closes BL-2");
    team.host.git("push -q --no-verify");
    let commit = "commit refs/heads/main\ncommitter A <a@b> 1777887000 +0000\ndata 4\nWork\n";
    let stream = format!("{commit}from {}\n{}", team.host.head(), commit.repeat(300));
    team.remote.cmd("git fast-import --quiet").stdin(stream).run().ok();
    team.world.at("10:00");
    team
}

fn answers(clone: &Repo) -> Vec<(String, String)> {
    let ask = |question: &str| {
        let outcome = clone.backlock(question);
        (outcome.ok().stdout.clone(), outcome.stderr.clone())
    };
    QUESTIONS.map(ask).into()
}

/// Each question is asked with no cache at all.
fn worked_out(clone: &Repo) -> Vec<(String, String)> {
    fs::remove_dir_all(clone.path(CACHE)).ok();
    clone.write(CACHE, "A file here keeps the folder from being made.");
    let answers = answers(clone);
    clone.remove(CACHE);
    answers
}

/// A member whose cache is filled, and the true answers.
fn reader(team: &Team) -> (Repo, Vec<(String, String)>) {
    let clone = team.member("cy");
    let expected = worked_out(&clone);
    assert_eq!(answers(&clone), expected);
    assert!(clone.read(FILES[0]).contains("ben-1") && clone.read(FILES[0]).contains("BL-2"));
    (clone, expected)
}

#[test]
fn a_filled_cache_gives_the_same_answers_and_is_not_written_again() {
    let (clone, expected) = reader(&lived_in());
    let written = || FILES.map(|file| fs::metadata(clone.path(file)).unwrap().modified().unwrap());
    let before = written();
    assert_eq!(answers(&clone), expected);
    assert_eq!(written(), before);
    assert_eq!([clone.holder_of(ONE), clone.status_of(TWO)], ["ben-1", "done"]);
}

#[test]
fn a_damaged_cache_is_replaced() {
    let (clone, expected) = reader(&lived_in());
    let damages: [fn(String) -> Vec<u8>; 4] = [
        |_| Vec::new(),
        |text| text.as_bytes()[..text.len() / 2].into(),
        |text| vec![0xff; text.len()],
        |text| text.replace("ben-1", "bem-1").replace("BL-2", "BL-3").into(),
    ];
    for damage in damages {
        let damaged = FILES.map(|file| (file, damage(clone.read(file))));
        for (file, bytes) in &damaged {
            clone.write(file, bytes);
        }
        assert_eq!(answers(&clone), expected);
        assert!(damaged.iter().all(|(file, bytes)| clone.bytes(file) != *bytes));
    }
}

/// Bytes after its end leave a program as it is, except on macOS, where they break its signature.
#[cfg(target_os = "linux")]
#[test]
fn another_build_does_not_believe_the_cache() {
    let (clone, expected) = reader(&lived_in());
    let seals = || FILES.map(|file| clone.read(file).lines().next().unwrap().to_owned());
    let before = seals();
    // A program that this process had open for writing could be busy when it is started.
    let script = r#"'cp "$(command -v backlock)" ../other && echo >> ../other && ../other board --json'"#;
    assert_eq!(clone.cmd(&format!("sh -c {script}")).run().ok().stdout, expected[0].0);
    assert!(seals().iter().zip(&before).take(2).all(|(now, before)| now != before));
    assert_eq!(answers(&clone), expected);
}

#[test]
fn commands_may_fill_the_cache_at_once() {
    let (clone, expected) = reader(&lived_in());
    fs::remove_dir_all(clone.path(CACHE)).unwrap();
    for outcome in race((0..6).map(|_| clone.cmd("backlock board --json --offline"))) {
        let items = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap()["items"].clone();
        assert_eq!(items(&outcome.ok().stdout), items(&expected[0].0));
    }
    assert_eq!(answers(&clone), expected);
    assert_eq!(fs::read_dir(clone.path(CACHE)).unwrap().count(), FILES.len());
}

#[test]
fn new_commits_and_a_deleted_branch_show_at_once() {
    let team = lived_in();
    let (clone, _) = reader(&team);
    team.remote.git("branch -D ben");
    team.edit_trunk(|host| host.set(THREE, &[("Priority", "P0")]));
    let found = answers(&clone);
    assert_eq!(clone.holder_of(ONE), "ann-1");
    assert_eq!(found, worked_out(&clone));
}

#[test]
fn a_trunk_that_is_merged_into_other_work_reads_the_same_with_and_without() {
    for subject in ["Merge branch 'main' into work", "Catch up"] {
        let team = lived_in();
        team.worker("di").backlock("acquire BL-2 --reopen").ok();
        let (clone, _) = reader(&team);
        team.host.at("10:05").git("reset -q --hard HEAD~");
        team.host.commit("Other work");
        team.host.git("fetch -q");
        team.host.git(&format!("merge -q -m \"{subject}\" origin/main"));
        team.host.git("push -q --no-verify");
        assert_eq!(answers(&clone), worked_out(&clone), "{subject}");
    }
}

#[test]
fn other_settings_read_the_same_commits_anew() {
    let team = lived_in();
    let (clone, _) = reader(&team);
    team.edit_trunk(|host| host.write(SETTINGS, "backlog = [\"NOW.md\"]\n").write("NOW.md", host.read(FILE)));
    clone.git("pull -q --ff-only");
    let found = answers(&clone);
    assert_eq!(found, worked_out(&clone));
    assert!(found[1].0.contains("NOW.md") && !found[1].0.contains(FILE), "{}", found[1].0);
}

#[test]
fn a_shallow_clone_keeps_no_cache() {
    let team = lived_in();
    let clone = team.member_with("cy", "--no-local --depth 250 --no-single-branch");
    answers(&clone);
    assert!(!clone.path(CACHE).exists());
}
