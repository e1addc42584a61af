//! The journal in `.agents/`, which claims share with tools that do not have backlock.

use serde_json::{Value, json};

use crate::team::Protocol::Branch;
use crate::team::SETTINGS;
use crate::world::{DAY, Repo, World};

pub const JOURNAL: &str = ".agents/file_locks.jsonl";
pub const STATE: &str = ".agents/state.md";
const DECISIONS: &str = ".agents/decisions.jsonl";

fn line(at: &str, session: &str, file: &str, status: &str) -> String {
    let at = format!("{DAY}T{at}:00Z");
    json!({"timestamp": at, "agent": "codex", "session_id": session, "file": file, "status": status}).to_string() + "\n"
}

fn with_journal(text: &str) -> Repo {
    Branch.project(&World::new(), "", &[(JOURNAL, text)]).by("ann-1")
}

/// Every line of the file, which must be JSON.
#[track_caller]
pub fn entries(repo: &Repo, path: &str) -> Vec<Value> {
    repo.read(path).lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("torn: {line}"))).collect()
}

fn statuses(repo: &Repo) -> Vec<Value> {
    entries(repo, JOURNAL).into_iter().map(|mut entry| entry["status"].take()).collect()
}

#[test]
fn a_locked_line_refuses_every_claim_that_covers_its_file_and_the_refusal_is_recorded() {
    let journal = line("08:50", "s1", STATE, "locked");
    let ann = with_journal(&journal);
    for pattern in [STATE, ".agents", "'.agents/*.md'", "'**'"] {
        ann.backlock(&format!("claim docs {pattern}")).exits(3).says("codex");
    }
    assert_eq!((ann.read(JOURNAL), entries(&ann, DECISIONS).len()), (journal, 4));
    assert!(ann.read(DECISIONS).contains(STATE));
    assert!(ann.claims_shown().iter().all(|claim| !claim.contains("ann-1")));
    ann.backlock("claim .agents/other.md").ok();
}

#[test]
fn only_the_same_sessions_release_of_the_same_file_ends_it() {
    let ann = with_journal(&line("08:50", "s1", STATE, "locked"));
    let claim = format!("claim {STATE}");
    ann.append(JOURNAL, &line("08:55", "s2", STATE, "released")).backlock(&claim).exits(3);
    ann.append(JOURNAL, &line("08:56", "s1", ".agents/other.md", "released")).backlock(&claim).exits(3);
    ann.append(JOURNAL, &line("08:57", "s1", STATE, "released")).backlock(&claim).ok();
}

#[test]
fn a_locked_line_goes_stale() {
    let ann = with_journal(&line("09:00", "s1", STATE, "locked"));
    ann.at("09:29").backlock(&format!("claim {STATE}")).exits(3);
    ann.at("09:31").append(SETTINGS, "[journal]\nstale-after = \"1h\"\n").backlock(&format!("claim {STATE}")).exits(3);
    ann.git(&format!("checkout {SETTINGS}"));
    ann.backlock(&format!("claim {STATE}")).ok();
}

#[test]
fn a_claim_appends_its_own_locked_and_released_lines() {
    let ann = with_journal("");
    ann.backlock(&format!("claim {STATE} src")).ok();
    ann.at("09:05").backlock("unclaim --all").ok();
    let [locked, released] = &entries(&ann, JOURNAL)[..] else { panic!("{}", ann.read(JOURNAL)) };
    for (entry, status, at) in [(locked, "locked", "09:00"), (released, "released", "09:05")] {
        assert_eq!(
            [&entry["status"], &entry["file"], &entry["timestamp"]],
            [status, STATE, &format!("{DAY}T{at}:00Z")]
        );
        assert!(entry["agent"].is_string() && entry["session_id"].is_string());
    }
    assert_eq!([&locked["agent"], &locked["session_id"]], [&released["agent"], &released["session_id"]]);
    ann.by("ben-1").backlock(&format!("claim {STATE}")).ok();
}

#[test]
fn a_refresh_keeps_the_line_fresh_for_other_tools() {
    let ann = with_journal("");
    ann.backlock(&format!("claim {STATE}")).ok();
    ann.at("09:20").backlock("refresh").ok();
    let last = entries(&ann, JOURNAL).pop().unwrap();
    assert_eq!([&last["status"], &last["timestamp"]], ["locked", &format!("{DAY}T09:20:00Z")]);
}

#[test]
fn the_journal_follows_a_handoff_an_override_and_an_expiry() {
    let ann = with_journal("");
    let claim = format!("claim {STATE} --ttl 5m");
    ann.backlock(&claim).ok();
    ann.backlock(&format!("handoff {STATE} --to ben-1")).ok();
    ann.by("ben-1").backlock(&claim).ok();
    ann.by("lead-1").backlock(&format!("override {STATE} --reason stuck --yes")).ok();
    assert_eq!(statuses(&ann).pop().unwrap(), "released");
    ann.backlock(&claim).ok();
    ann.by("cat-1").at("09:10").backlock(&claim).ok();
}

#[test]
fn a_claim_that_was_not_granted_leaves_no_lock_in_the_journal() {
    let team = Branch.team_with(&[(JOURNAL, "")]);
    let [ann, ben] = team.workers(["ann", "ben"]);
    ben.backlock("claim src").ok();
    ann.backlock(&format!("claim {STATE} src")).exits(3);
    team.protect("*");
    ann.backlock(&format!("claim {STATE}")).exits(4);
    assert!(statuses(&ann).last().is_none_or(|last| last == "released"));
}

#[test]
fn a_torn_line_is_skipped_with_a_warning_and_not_continued() {
    let torn = line("08:50", "s1", STATE, "locked") + "{\"timestamp\": \"2026-";
    let ann = with_journal(&torn);
    ann.backlock(&format!("claim {STATE}")).exits(3).warns("file_locks.jsonl");
    ann.backlock("claim .agents/other.md").ok();
    let added = ann.read(JOURNAL).strip_prefix(&(torn + "\n")).expect("the old text, and a new line").to_owned();
    assert_eq!(serde_json::from_str::<Value>(&added).unwrap()["file"], ".agents/other.md");
}

#[test]
fn a_journal_saved_on_windows_reads_alike() {
    let ann =
        with_journal(&format!("\u{feff}{}\r\n\r\n", line("08:50", "s1", r".\.agents\state.md", "locked").trim_end()));
    ann.backlock(&format!("claim {STATE}")).exits(3).says("codex");
}

#[test]
fn excluded_folders_and_projects_without_the_folder_get_no_lines() {
    let ann = with_journal("");
    ann.backlock("claim .agents/checkpoints/a.md .agents/local src").ok();
    assert_eq!(ann.read(JOURNAL), "");
    let plain = Branch.alone();
    plain.backlock(&format!("claim {STATE} '**'")).ok();
    assert!(!plain.path(".agents").exists());
}

#[test]
fn reading_and_appending_wait_for_the_os_file_lock() {
    let ann = with_journal("");
    let mut held = std::fs::File::options().read(true).append(true).open(ann.path(JOURNAL)).unwrap();
    held.lock().unwrap();
    let mut waiting = ann.cmd(&format!("backlock claim {STATE}")).start();
    waiting.until_progress();
    std::io::Write::write_all(&mut held, line("09:00", "s1", STATE, "locked").as_bytes()).unwrap();
    drop(held);
    waiting.finish().exits(3).says("codex");
}
