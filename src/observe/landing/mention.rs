//! What a commit message says that it closes, reverts or sets. Pure.

use serde::{Deserialize, Serialize};

use super::Effect;
use crate::backlog::lookup::looks_like_an_id;
use crate::git::{Commit, Id};
use crate::values::ItemId;
use crate::values::message::{LockMessage, SUBJECT};

const KEYWORDS: [&str; 3] = ["closes", "fixes", "resolves"];

/// A commit of the trunk whose message closes or reverts something, or sets a Status on purpose.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mention {
    pub commit: String,
    /// The merge that brought it to the trunk, or else the commit itself.
    pub arrival: String,
    pub subject: String,
    pub closes: Vec<ItemId>,
    pub sets: Vec<ItemId>,
    /// The commits that it reverts or, where a host's squash has kept only the title, that title.
    pub reverts: Vec<String>,
}

pub fn is_worth_keeping(message: &str) -> bool {
    message.contains("Backlock-Status") || !closed_by(message).is_empty() || !reverted_by(message).is_empty()
}

fn closed_by(message: &str) -> Vec<ItemId> {
    // Every commit of the trunk comes by here, and few have a keyword.
    let (mut closed, folded) = (Vec::new(), message.to_ascii_lowercase());
    if !KEYWORDS.iter().any(|keyword| folded.contains(keyword)) {
        return closed;
    }
    // A revert quotes the title that it undoes, and a lock commit quotes titles and reasons.
    let is_quoting = |line: &str| {
        ["Revert \"", "Reapply \"", "Backlock-", "Lock ", SUBJECT].iter().any(|start| line.starts_with(start))
    };
    for line in message.lines().map(unbulleted).filter(|line| !is_quoting(line)) {
        let mut is_listing = false;
        for word in line.split([' ', '\t', ',']).filter(|word| !word.is_empty()) {
            let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
            if KEYWORDS.iter().any(|keyword| bare.eq_ignore_ascii_case(keyword)) {
                is_listing = !word.ends_with('.');
            } else if is_listing && !matches!(word, "and" | "&") {
                let id = Some(ItemId::new(bare)).filter(is_item_id);
                is_listing = id.is_some() && !word.ends_with(['.', ';', ':']);
                closed.extend(id);
            }
        }
    }
    closed
}

/// A bare number is a count, or one of the host's issues. A task with no number has a name like `TODO/export-orders`.
fn is_item_id(word: &ItemId) -> bool {
    (looks_like_an_id(word) || word.as_str().contains('/')) && word.as_str().contains(char::is_alphabetic)
}

fn reverted_by(message: &str) -> Vec<String> {
    let named = message.lines().filter_map(|line| unbulleted(line).strip_prefix("This reverts commit "));
    let commits = named.filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
    let commits: Vec<String> = commits.filter(|name| name.len() >= 7).map(str::to_owned).collect();
    let quoted = subject(message).strip_prefix("Revert \"").and_then(|rest| rest.strip_suffix('"'));
    if commits.is_empty() { quoted.map(|title| subject(title).to_owned()).into_iter().collect() } else { commits }
}

/// The first line, without the request's number that a host adds.
fn subject(message: &str) -> &str {
    let line = message.lines().next().unwrap_or_default().trim();
    let is_number = |rest: &str| rest.strip_suffix(')').is_some_and(|digits| digits.parse::<u64>().is_ok());
    line.rsplit_once(" (#").filter(|(_, rest)| is_number(rest)).map_or(line, |(title, _)| title)
}

fn unbulleted(line: &str) -> &str {
    line.trim_start_matches(['*', '-', '>', ' ', '\t'])
}

impl Mention {
    pub fn of(commit: &Commit, arrival: Id) -> Self {
        let message = &commit.message;
        Mention {
            commit: commit.id.to_string(),
            arrival: arrival.to_string(),
            subject: subject(message).to_owned(),
            closes: closed_by(message),
            sets: LockMessage::parse(message).chosen.into_iter().map(|(id, _)| id).collect(),
            reverts: reverted_by(message),
        }
    }

    /// The last of this commit, its revert, the revert of that and so on, and what it did to the work.
    pub fn last_word<'m>(&'m self, later: impl IntoIterator<Item = &'m Mention>) -> (&'m Mention, Effect) {
        later.into_iter().fold((self, Effect::Lands), |(last, effect), next| match (next.reverts(last), effect) {
            (false, _) => (last, effect),
            (true, Effect::Lands) => (next, Effect::Reverts),
            (true, Effect::Reverts) => (next, Effect::Lands),
        })
    }

    fn reverts(&self, other: &Mention) -> bool {
        let is_commit =
            |name: &str| name.len() >= 7 && (other.commit.starts_with(name) || other.arrival.starts_with(name));
        self.reverts.iter().any(|name| *name == other.subject || is_commit(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keyword_closes_the_ids_that_follow_it() {
        for (message, closed) in [
            ("Export CSV. Closes BL-0001", "BL-0001"),
            ("Export (fixes bl-1)", "bl-1"),
            ("Export\n\n* Resolves: BL-1, BL-2 and `BL-3`. BL-4 is next", "BL-1 BL-2 BL-3"),
            ("Closes 001-export/T002", "001-export/T002"),
            ("Closes TODO/export-orders.", "TODO/export-orders"),
            ("Closes BL-1, see BL-2", "BL-1"),
            ("Fixes a typo in BL-1", ""),
            ("Small fixes. BL-1 is next", ""),
            ("Fixes #12", ""),
            ("Prefixes BL-1", ""),
            ("Revert \"Export. Closes BL-1\"", ""),
            ("Land it\n\nBacklock-Override: Ben fixes BL-1", ""),
        ] {
            assert_eq!(
                closed_by(message).iter().map(ItemId::as_str).collect::<Vec<_>>().join(" "),
                closed,
                "{message}"
            );
        }
    }

    #[test]
    fn a_revert_names_a_commit_or_else_a_title() {
        assert_eq!(reverted_by("Revert \"Export\"\n\nThis reverts commit abcdef012, reversing"), ["abcdef012"]);
        assert_eq!(reverted_by("Revert \"Export (#3)\" (#4)\n\nReverts shop/api#3"), ["Export"]);
        assert!(reverted_by("Revert the colours").is_empty());
    }
}
