//! What a commit message says that it closes, reverts or merges.

use serde::{Deserialize, Serialize};

use crate::backlog::lookup::looks_like_an_id;
use crate::values::message::SUBJECT;
use crate::values::{Id, ItemId};

const KEYWORDS: [&str; 3] = ["closes", "fixes", "resolves"];

/// The words that may come before a keyword in its clause, as in "This also closes BL-1".
const LEADS: [&str; 11] = ["this", "it", "that", "which", "also", "now", "fully", "commit", "change", "pr", "patch"];
/// Words that make a clause a wish or a condition: "Wait until Bob is back and fixes BL-1".
const HEDGES: [&str; 9] = ["until", "if", "when", "once", "unless", "before", "after", "hopefully", "maybe"];
/// Labels that put off what follows them: "Next commit: closes BL-2".
const POSTPONERS: [&str; 6] = ["next", "todo", "follow-up", "followup", "later", "plan"];
/// Words that take back the ID before them: "Closes BL-1, BL-2 is next" and "Fixes BL-1 partly".
const RETRACTIONS: [&str; 14] = [
    "is",
    "was",
    "are",
    "remains",
    "stays",
    "needs",
    "still",
    "will",
    "not",
    "partly",
    "partially",
    "except",
    "later",
    "next",
];

/// A commit of the trunk whose message closes or reverts something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mention {
    pub commit: String,
    /// The merge that brought it to the trunk, or else the commit itself.
    pub arrival: String,
    pub subject: String,
    pub closes: Vec<ItemId>,

    /// The commits that it reverts or, where a host's squash has kept only the title, that title.
    pub reverts: Vec<String>,
}

/// Only a statement closes an item. A sentence that merely has the keyword in it does not.
fn closed_by(message: &str) -> Vec<ItemId> {
    // Every commit of the trunk comes by here, and few have a keyword.
    let folded = message.to_ascii_lowercase();
    if !KEYWORDS.iter().any(|keyword| folded.contains(keyword)) {
        return Vec::new();
    }
    // A revert quotes the title that it undoes, and a lock commit quotes titles and reasons.
    let is_quoting = |line: &str| {
        ["Revert \"", "Reapply \"", "Backlock-", "Lock ", SUBJECT].iter().any(|start| line.starts_with(start))
    };
    let (mut closed, mut clause) = (Vec::new(), Vec::<String>::new());
    for line in message.lines() {
        // A line that starts in lower case goes on with the sentence above it.
        if !line.trim_start().starts_with(char::is_lowercase) {
            clause.clear();
        }
        let words: Vec<&str> =
            if is_quoting(unbulleted(line)) { Vec::new() } else { line.split_whitespace().collect() };
        let mut words = &words[..];
        while let [word, rest @ ..] = words {
            if word.starts_with(['(', '[']) {
                clause.clear();
            }
            let plain = bare(word).to_lowercase();
            let is_keyword = KEYWORDS.contains(&plain.as_str()) && !word.ends_with([',', '.', ';']);
            let (ids, length) = if is_keyword && is_statement(&clause) { listed(rest) } else { (Vec::new(), 0) };
            // "Depends on #12, which fixes BL-1" speaks of #12.
            let is_other = word.starts_with('#') || is_item_id(&ItemId::new(bare(word)));
            let goes_on = (is_other && rest.first().is_some_and(|next| ["which", "that"].contains(next)))
                || (word.ends_with(':') && POSTPONERS.contains(&clause.first().unwrap_or(&plain).as_str()));
            if length > 0 || plain.is_empty() || (word.ends_with([',', '.', ';', ':', '!', ')', ']']) && !goes_on) {
                clause.clear();
            } else {
                clause.push(plain);
            }
            closed.extend(ids);
            words = &rest[length..];
        }
    }
    closed
}

fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphanumeric())
}

/// `lead` are the words of the clause before the keyword.
fn is_statement(lead: &[String]) -> bool {
    let own = lead.rsplit(|word| word == "and").next().unwrap_or_default();
    own.iter().all(|word| LEADS.contains(&word.as_str())) && !lead.iter().any(|word| HEDGES.contains(&word.as_str()))
}

/// The IDs that the words start with, and how many words they take up.
fn listed(words: &[&str]) -> (Vec<ItemId>, usize) {
    let (mut ids, mut length) = (Vec::new(), 0);
    for (index, word) in words.iter().enumerate().filter(|(_, word)| !matches!(**word, "and" | "&")) {
        let [next, second] =
            [1, 2].map(|ahead| words.get(index + ahead).map(|next| bare(next).to_lowercase()).unwrap_or_default());
        let is_taken_back = (RETRACTIONS.iter().chain(&HEDGES).any(|each| *each == next)
            || (next == "in" && second == "part"))
            && !word.ends_with([',', '.', ';', ')']);
        let named: Vec<ItemId> = word.split_terminator(',').map(|part| ItemId::new(bare(part))).collect();
        if is_taken_back || word.ends_with('?') || !named.iter().all(is_item_id) {
            break;
        }
        ids.extend(named);
        length = index + 1;
        if word.ends_with(['.', ';', ':', ')']) {
            break;
        }
    }
    (ids, length)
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

pub fn is_revert(message: &str) -> bool {
    !reverted_by(message).is_empty()
}

/// The branch that the subject of git's or a host's merge names, without its remote or owner.
pub fn merged_branch(message: &str) -> Option<&str> {
    let subject = subject(message);
    let quoted = |start: &str| Some(subject.strip_prefix(start)?.split_once('\'')?.0);
    let requested = || subject.strip_prefix("Merge pull request ")?.rsplit_once(" from ")?.1.split(' ').next();
    match (quoted("Merge remote-tracking branch '"), requested()) {
        // Gitea names the target too, and no owner.
        (_, Some(name)) if subject.contains(&format!(" from {name} into ")) => Some(name),
        (Some(name), _) | (_, Some(name)) => Some(name.split_once('/')?.1),
        _ => quoted("Merge branch '"),
    }
}

impl Mention {
    pub fn of(commit: Id, message: &str, arrival: Id) -> Self {
        let (closes, reverts, subject) = (closed_by(message), reverted_by(message), subject(message).to_owned());
        Mention { commit: commit.to_string(), arrival: arrival.to_string(), subject, closes, reverts }
    }

    pub fn says_nothing(&self) -> bool {
        self.closes.is_empty() && self.reverts.is_empty()
    }

    /// The last of this commit, its revert, the revert of that and so on, and whether the work is then reverted.
    pub fn last_word<'m>(&'m self, later: impl IntoIterator<Item = &'m Mention>) -> (&'m Mention, bool) {
        let undo = |(last, is_reverted): (&'m Mention, bool), next: &'m Mention| {
            if next.reverts(last) { (next, !is_reverted) } else { (last, is_reverted) }
        };
        later.into_iter().fold((self, false), undo)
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
            ("This resolves BL-1", "BL-1"),
            ("Add login and closes BL-1,BL-2", "BL-1 BL-2"),
            ("fix: login - fixes BL-1\ncloses BL-2", "BL-1 BL-2"),
            ("Fixes BL-1 by adding an index", "BL-1"),
            ("Closes BL-1, BL-2 is next", "BL-1"),
            ("Small fixes, BL-2 is open", ""),
            ("Workaround until Bob fixes BL-1", ""),
            ("Workaround\n\nIt lasts until Bob\nfixes BL-1", ""),
            ("Wait until Bob is back and fixes BL-1", ""),
            ("This does not fix BL-1", ""),
            ("Partially fixes BL-1", ""),
            ("Fixes BL-1 once the schema is in", ""),
            ("Fixes BL-1?", ""),
            ("Fixes BL-1 in part", ""),
            ("Fixes BL-1 in the parser", "BL-1"),
            ("Add an index, which fixes BL-1", "BL-1"),
            ("Depends on #12, which fixes BL-1.", ""),
            ("Next commit: closes BL-2", ""),
            ("TODO: fixes BL-2", ""),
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
    fn a_merge_names_its_branch() {
        for subject in [
            "Merge branch 'ann/fix' into 'main'",
            "Merge remote-tracking branch 'origin/ann/fix'",
            "Merge pull request #7 from shop/ann/fix",
            "Merge pull request 'Export from Excel' (#7) from ann/fix into main",
        ] {
            assert_eq!(merged_branch(subject), Some("ann/fix"), "{subject}");
        }
        assert_eq!(merged_branch("Add the fix"), None);
    }

    #[test]
    fn a_revert_names_a_commit_or_else_a_title() {
        assert_eq!(reverted_by("Revert \"Export\"\n\nThis reverts commit abcdef012, reversing"), ["abcdef012"]);
        assert_eq!(reverted_by("Revert \"Export (#3)\" (#4)\n\nReverts shop/api#3"), ["Export"]);
        assert!(reverted_by("Revert the colours").is_empty());
    }
}
