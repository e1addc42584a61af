//! The traces that git leaves of which commits it is merging. Any of them may be stale, so a caller checks each.

use crate::git::{Id, Repo, parse_id};
use crate::merge::Sides;
use crate::system::files;

/// What is known of the commits that the sides of a merge come from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// Git is merging in this checkout, and may have given the sides labels.
    Git(&'a Sides<Option<String>>),
    /// `lines_conflict` says that git has tried its line merge of this file already, and failed.
    Commits { ours: Id, theirs: Id, lines_conflict: bool },
}

/// What is known once a merge has stopped.
pub const STOPPED: Origin = Origin::Git(&Sides { base: None, ours: None, theirs: None });

pub struct Hints {
    pub head: Option<Id>,
    /// The commits that may be coming in, likeliest first.
    pub incoming: Vec<Id>,
    pub rebase: Option<Rebase>,
}

/// Commits that are being replayed one by one, by a rebase or by a cherry-pick of several.
#[derive(Clone, Copy)]
pub struct Rebase {
    pub replaying: Id,
    /// The last commit that will be replayed.
    pub last: Id,
}

impl Hints {
    pub fn of(repo: &Repo) -> Self {
        let rebase = rebase(repo).or_else(|| picks(repo));
        let merging = std::env::vars_os().filter_map(|(name, _)| parse_id(name.to_str()?.strip_prefix("GITHEAD_")?));
        let mut incoming: Vec<Id> = merging.chain(rebase.as_ref().map(|rebase| rebase.replaying)).collect();
        // These exist once an operation has stopped.
        for file in ["MERGE_HEAD", "CHERRY_PICK_HEAD", "SQUASH_MSG"] {
            incoming.extend(commits_in(repo, file).first());
        }
        incoming.retain(|id| repo.commit(*id).is_ok());
        Hints { head: repo.head().ok().flatten(), incoming, rebase }
    }
}

fn rebase(repo: &Repo) -> Option<Rebase> {
    let first = |file| commits_in(repo, file).first().copied();
    let Some(replaying) = commits_in(repo, "rebase-merge/done").pop() else {
        let (replaying, last) = first("rebase-apply/original-commit").zip(first("rebase-apply/orig-head"))?;
        return Some(Rebase { replaying, last });
    };
    // A person may have dropped commits from the list, which never has the merge that a branch may end in.
    let merge = first("rebase-merge/orig-head").filter(|tip| repo.commit(*tip).is_ok_and(|tip| tip.parents.len() > 1));
    let listed = commits_in(repo, "rebase-merge/git-rebase-todo").pop();
    Some(Rebase { replaying, last: listed.map_or(replaying, |last| merge.unwrap_or(last)) })
}

/// The list starts with the commit being picked. A revert keeps its list there too, and replays nothing.
fn picks(repo: &Repo) -> Option<Rebase> {
    let list = files::read_text(&repo.git_dir().join("sequencer/todo")).ok()??;
    // Git shortens the names in this list.
    let commit = |line: &str| repo.parse_revision(line.strip_prefix("pick ")?.split(' ').next()?).ok();
    Some(Rebase { replaying: commit(list.lines().next()?)?, last: commit(list.lines().last()?)? })
}

/// The commit that each line of one of git's own files names among its first words, as in `pick ID subject`.
pub fn commits_in(repo: &Repo, file: &str) -> Vec<Id> {
    let text = files::read_text(&repo.git_dir().join(file)).ok().flatten().unwrap_or_default();
    let lines = text.lines().filter(|line| !line.starts_with(['#', ' ']) && !line.starts_with("drop "));
    lines.filter_map(|line| line.split_whitespace().take(3).find_map(parse_id)).collect()
}
