//! An editor saves a file after backlock has read it, and before backlock replaces it.
#![cfg(unix)]

use crate::backlog::{FILE, lock};
use crate::journal::{JOURNAL, STATE, entries};
use crate::merging::{orchard, race};
use crate::outcome::Outcome;
use crate::setup::fresh;
use crate::team::Protocol::{Branch, Shared};
use crate::team::{CODE, ONE, THREE, TWO};
use crate::world::Repo;

/// Runs a command, during which `text` is saved to `path` just before the first call of `git VERB`.
#[track_caller]
fn saved_during(repo: &Repo, command: &str, verb: &str, path: &str, text: &str) -> Outcome {
    repo.write("../saved", text);
    let outcome = repo.shimmed(command, &format!("is {verb} && nth 1 && mv ../saved {path}")).run();
    outcome.expect(!repo.path("../saved").exists(), "a save");
    outcome
}

#[track_caller]
fn keeps_the_save_and_works_the_second_time(repo: &Repo, command: &str, verb: &str, path: &str) {
    let text = format!("# Saved\n\n{}", repo.read(path));
    saved_during(repo, command, verb, path, &text).exits(2).warns(path).warns("changed");
    assert_eq!(repo.read(path), text);
    repo.backlock(command).ok();
    assert!(repo.read(path).contains("# Saved\n") && repo.read(path) != text);
}

#[test]
fn resolve() {
    let plain = race(&orchard("")).clone_with("plain", "-b right");
    plain.try_git("merge origin/left").fails();
    keeps_the_save_and_works_the_second_time(&plain, "resolve", "merge-file", FILE);
}

#[test]
fn renumber() {
    let ann = Shared.team().worker("ann");
    ann.file_item(THREE, "Twin");
    keeps_the_save_and_works_the_second_time(&ann, "renumber BL-3", "push", FILE);
}

#[test]
fn install() {
    let repo = fresh();
    repo.write(".gitattributes", "*.png binary\n");
    keeps_the_save_and_works_the_second_time(&repo, "install", "merge.backlock.driver", ".gitattributes");
}

#[test]
fn a_lock_command_merges_the_save_in() {
    let team = Branch.team();
    let ann = team.member("ann");
    team.edit_trunk(|trunk| trunk.write(CODE, "v2\n").note(TWO, "From the trunk."));
    saved_during(&ann, "acquire BL-1", "read-tree", FILE, &(ann.backlog() + "\nSaved.\n")).ok();
    assert!(ann.backlog().ends_with("\nSaved.\n") && ann.backlog().contains("From the trunk."), "{}", ann.backlog());
    assert_eq!(ann.field(ONE, "Lock"), lock("ann-1", "11:00"));
}

#[test]
fn a_lock_command_keeps_a_save_that_clashes() {
    let team = Branch.team();
    let ann = team.member("ann");
    team.edit_trunk(|trunk| trunk.write(CODE, "v2\n").replace(FILE, "The body of BL-0002", "Theirs"));
    let text = ann.backlog().replace("The body of BL-0002", "Mine");
    saved_during(&ann, "acquire BL-1", "read-tree", FILE, &text).exits(2).warns("changed");
    assert_eq!(ann.backlog(), text);
}

#[test]
fn the_journal_is_appended_to_as_it_was_saved() {
    let ann = Branch.team_with(&[(JOURNAL, "")]).worker("ann");
    saved_during(&ann, &format!("claim {STATE}"), "push", JOURNAL, r#"{"note": "no line end"}"#).ok();
    let lines = entries(&ann, JOURNAL);
    assert!(lines.len() == 2 && lines[1]["file"] == STATE, "{lines:?}");
}
