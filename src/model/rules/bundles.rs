//! `bundled-lock` and `bundled-release`: a lock change must be able to travel without the code.

use camino::Utf8Path;

use super::{Finding, Rule, Touched};
use crate::backlog::Field;
use crate::values::Time;
use crate::values::message::{SUBJECT, Verb};
use crate::values::text::{shell_word, some_of};

/// `code` is what else the change has in it, and `remedy` the commands that would split it.
pub fn bundled(item: &Touched, at: Time, code: &[&Utf8Path], remedy: &str) -> Option<Finding> {
    let (rule, done) = match item.verb(at)? {
        Verb::Acquired => (Rule::BundledLock, "acquired"),
        Verb::Refreshed => (Rule::BundledLock, "refreshed"),
        Verb::Released => (Rule::BundledRelease, "released"),
    };
    let message = format!("the lock on {} is {done} in the same commit as code: {}", item.item.id(), some_of(code, 10));
    (!code.is_empty()).then(|| Finding::new(rule, item.item.spot(Field::Lock), message, remedy))
}

/// Commits the backlog files alone. `:/` makes the paths right in any folder.
fn commit_backlog(options: &str, backlog: &[&Utf8Path]) -> String {
    let paths: Vec<String> = backlog.iter().map(|path| shell_word(&format!(":/{path}"))).collect();
    format!("git commit {options} -- {}", paths.join(" "))
}

fn lock_subject() -> String {
    format!("-m '{SUBJECT} update locks'")
}

pub fn split_staged(backlog: &[&Utf8Path]) -> String {
    format!("Commit the backlog by itself, then commit the rest:\n  {}", commit_backlog(&lock_subject(), backlog))
}

pub fn split_amend(backlog: &[&Utf8Path]) -> String {
    let lock = commit_backlog(&lock_subject(), backlog);
    format!("Commit without --amend. If the backlog is among what is staged, commit that by itself first:\n  {lock}")
}

/// Git makes no partial commit in the middle of a merge.
pub fn split_merge() -> String {
    "Keep the Lock as one side has it. Change it afterwards, with `backlock acquire`, `refresh` or `release`.".into()
}

/// Both halves keep the commit's author time, which is the lock's acquire time.
pub fn split_past(commit: &str, message: &str, authored: Time, backlog: &[&Utf8Path]) -> String {
    let same_message = format!("-C {commit}");
    let dated = |subject: &str| format!("{subject} --date={}", authored.rfc3339());
    let (lock, code) = if message.starts_with(SUBJECT) {
        (same_message, dated("-m 'Change the code'"))
    } else {
        (dated(&lock_subject()), same_message)
    };
    let halves = [
        format!("git switch --detach {commit}"),
        "git reset --soft HEAD~".to_owned(),
        commit_backlog(&lock, backlog),
        format!("git commit {code}"),
    ];
    format!("Split the commit in two: {}", replacing(commit, &halves))
}

/// Commands that build something on a detached HEAD, then those that put it in a commit's place on its branch.
pub fn replacing(commit: &str, build: &[String]) -> String {
    format!(
        "on its branch, with nothing uncommitted, run\n  {}\n  git switch -\n  \
         git rebase --rebase-merges --onto '@{{-1}}' {commit}",
        build.join("\n  ")
    )
}
