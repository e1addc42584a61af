//! The parents of a change that is, or stands for, a merge, and the one way a merge can steal a lock: by being
//! resolved for the holder who came second.

use super::delta::Delta;
use crate::backlog::Field;
use crate::error::Result;
use crate::files;
use crate::git::{Id, Repo, parse_id};
use crate::history::History;
use crate::lock::message::{Said, Step};
use crate::lock::{Holder, Lock, Time};
use crate::rules::{Finding, Touched, ownership};

/// The files in the git folder that tell of a merge under way.
const MERGE_HEAD: &str = "MERGE_HEAD";
const SQUASH_MSG: &str = "SQUASH_MSG";

const SQUASH_HEADING: &str = "Squashed commit of the following:";

pub fn is_squash(message: &str) -> bool {
    message.contains(SQUASH_HEADING) || Said::parse(message).is_squash
}

/// The tip that `git merge --squash` names in its message, if this repository has it.
pub fn squashed(repo: &Repo, message: &str) -> Option<Id> {
    let (_, listed) = message.split_once(SQUASH_HEADING)?;
    let tip = parse_id(listed.trim_start().strip_prefix("commit ")?.split_whitespace().next()?)?;
    repo.commit(tip).is_ok().then_some(tip)
}

/// The commits that are being merged or squashed into HEAD.
pub fn being_merged(repo: &Repo) -> Result<Vec<Id>> {
    let read = |name: &str| files::read_text(&repo.git_dir().join(name)).map(Option::unwrap_or_default);
    Ok(read(MERGE_HEAD)?.lines().filter_map(parse_id).chain(squashed(repo, &read(SQUASH_MSG)?)).collect())
}

/// The commit at which a cherry-pick or a rebase has stopped.
pub fn being_picked(repo: &Repo) -> Result<Option<Id>> {
    // Git can leave REBASE_HEAD behind when a rebase ends.
    let is_rebasing = ["rebase-merge", "rebase-apply"].iter().any(|folder| repo.git_dir().join(folder).exists());
    repo.resolve(if is_rebasing { "REBASE_HEAD" } else { "CHERRY_PICK_HEAD" })
}

/// `stolen-lock`, where the result keeps one parent's holder over another's who acquired first and is still live.
pub fn misresolved(history: &History, delta: &Delta, parents: &[Id], said: &Said, at: Time) -> Result<Vec<Finding>> {
    let mut found = Vec::new();
    for side in &delta.sides {
        let Some(dropped) = side.parent.filter(|parent| parents.contains(parent)) else { continue };
        for item in side.items.iter().filter(|item| said.transfer(item.item.id()).is_none()) {
            let Some((old, new)) = item.replaced(at) else { continue };
            for kept in parents.iter().filter(|parent| **parent != dropped) {
                if came_second(history, item, [dropped, *kept], &new.holder)? {
                    found.push(ownership::taken(item.item.spot(Field::Lock), old, new));
                }
            }
        }
    }
    Ok(found)
}

fn came_second(history: &History, item: &Touched, [dropped, kept]: [Id; 2], holder: &Holder) -> Result<bool> {
    let (id, file) = (item.item.id(), &item.item.placed.file);
    let Some(second) = history.hold(kept, id, file)?.filter(|hold| hold.lock.holder == *holder) else {
        return Ok(false);
    };
    let Some(first) = history.hold(dropped, id, file)? else { return Ok(false) };
    let began = first.acquired.latest();
    let is_later = second.acquired.known().is_some_and(|acquired| acquired > began);
    let is_awarded = item.item.notices().any(|notice| notice.winner == *holder && notice.loser == first.lock.holder);
    if !is_later || is_awarded || history.repo.is_ancestor(first.began.id, kept)? {
        return Ok(false);
    }
    let is_its_holder = |lock: &Option<Lock>| lock.as_ref().is_some_and(|lock| lock.holder == first.lock.holder);
    // The first hold may have reached the other side as a copy or in a squash, and have ended there. Or that side ended
    // it, or heard of its end, without ever having it.
    for commit in history.repo.rev_list(&[kept.to_string(), format!("^{dropped}")])? {
        let commit = history.repo.commit(commit)?;
        let holder_there =
            history.locate(commit.tree, id, file)?.and_then(|placed| placed.entry.unit.lock.holder().cloned());
        let said = Said::parse(&commit.message);
        let tells_of_it = |step: &Step| {
            let is_since = step.stated_time().unwrap_or(commit.authored) >= began;
            is_its_holder(&step.lock) || (is_since && is_its_holder(&step.former))
        };
        if holder_there.as_ref() == Some(&first.lock.holder)
            || said.steps_of(id).any(tells_of_it)
            || said.has_ended(id, &first.lock, began)
        {
            return Ok(false);
        }
    }
    Ok(true)
}
