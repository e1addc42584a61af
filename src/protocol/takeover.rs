//! What the last holder of an expired lock left behind, so that the next one need not start from nothing.

use serde::Serialize;

use crate::backlog::ItemId;
use crate::board::{Board, Place, Row};
use crate::error::Result;
use crate::git::{Commit, short};
use crate::lock::{Holder, Time};
use crate::message::SUBJECT;

const MOST_COMMITS: usize = 10;

#[derive(Debug, Serialize)]
pub struct Takeover {
    pub item: ItemId,
    pub holder: Holder,
    pub expired: Time,
    pub branches: Vec<LeftBranch>,
}

#[derive(Debug, Serialize)]
pub struct LeftBranch {
    pub name: String,
    /// The newest of its commits that the trunk lacks, each as its short name and subject.
    pub commits: Vec<String>,
}

/// A branch is the holder's if it has the lock, if the ledger names it, if its name or a commit of its own names the
/// holder or the item, or if the lock's author committed to it during the hold.
pub fn of(board: &Board, row: &Row, taker: &Holder) -> Result<Option<Takeover>> {
    let Some(held) = row.holds.first().filter(|held| held.lock.holder != *taker) else { return Ok(None) };
    let repo = board.history.repo;
    let record = row.record.as_ref().filter(|_| held.place == Place::Ledger);
    let (held, written_in) = if board.branches.is_empty() { (held.clone(), None) } else { board.traced(held)? };
    let author = match written_in {
        Some(commit) => Some(repo.commit(commit)?.author.clone()),
        None => record.and_then(|record| record.author.clone()),
    };
    let recorded = record.and_then(|record| record.branch.as_deref());
    let names_item = |text: &str| ItemId::mentioned(text.as_bytes()).iter().any(|(id, _)| *id == row.id);
    let is_work = |commit: &Commit| {
        let is_during = held.acquired.is_some_and(|acquired| (acquired..=held.lock.expires).contains(&commit.authored));
        !commit.message.starts_with(SUBJECT)
            && (names_item(&commit.message) || (is_during && author.as_ref() == Some(&commit.author)))
    };
    let mut branches = Vec::new();
    let mut tips = Vec::new();
    for branch in &board.branches {
        let commits = branch.commits.iter().map(|commit| repo.commit(*commit)).collect::<Result<Vec<_>>>()?;
        let is_named = recorded
            .is_some_and(|name| branch.name == name || branch.name.split_once('/').is_some_and(|(_, own)| own == name))
            || branch.name.contains(held.lock.holder.as_str())
            || branch.name.split('/').any(names_item);
        let has_lock = written_in.is_some_and(|commit| branch.commits.contains(&commit));
        if (is_named || has_lock || commits.iter().any(|commit| is_work(commit))) && !tips.contains(&branch.tip) {
            let work = commits.iter().filter(|commit| !commit.message.starts_with(SUBJECT)).take(MOST_COMMITS);
            let commits = work
                .map(|commit| format!("{} {}", short(commit.id), commit.message.lines().next().unwrap_or_default()))
                .collect();
            branches.push(LeftBranch { name: branch.name.clone(), commits });
            tips.push(branch.tip);
        }
    }
    Ok(Some(Takeover { item: row.id.clone(), holder: held.lock.holder, expired: held.lock.expires, branches }))
}
