//! The parents of a change that is, or stands for, a merge, and the one way a merge can steal a lock: by being
//! resolved for the holder who came second.

use super::delta::Delta;
use crate::git::{Id, Repo, parse_id};
use crate::model::holds::Timeline;
use crate::model::rules::{Finding, Touched, ownership};
use crate::observe::history::History;
use crate::system::files;
use crate::values::message::LockMessage;
use crate::values::{Holder, Result, Time};

/// The files in the git folder that tell of a merge under way.
const MERGE_HEAD: &str = "MERGE_HEAD";
const SQUASH_MSG: &str = "SQUASH_MSG";

const SQUASH_HEADING: &str = "Squashed commit of the following:";

pub fn is_squash(message: &str) -> bool {
    message.contains(SQUASH_HEADING) || LockMessage::parse(message).is_squash
}

/// The tip that `git merge --squash` names in its message, if this repository has it.
pub fn squashed(repo: &Repo, message: &str) -> Option<Id> {
    let (_, listed) = message.split_once(SQUASH_HEADING)?;
    let tip = parse_id(listed.trim_start().strip_prefix("commit ")?.split_whitespace().next()?)?;
    repo.commit(tip).is_ok().then_some(tip)
}

fn read(repo: &Repo, name: &str) -> Result<String> {
    Ok(files::read_text(&repo.git_dir().join(name))?.unwrap_or_default())
}

pub fn being_squashed(repo: &Repo) -> Result<Option<Id>> {
    Ok(squashed(repo, &read(repo, SQUASH_MSG)?))
}

/// The commits that are being merged or squashed into HEAD.
pub fn being_merged(repo: &Repo) -> Result<Vec<Id>> {
    Ok(read(repo, MERGE_HEAD)?.lines().filter_map(parse_id).chain(being_squashed(repo)?).collect())
}

/// The commit at which a cherry-pick or a rebase has stopped.
pub fn being_picked(repo: &Repo) -> Result<Option<Id>> {
    // Git can leave REBASE_HEAD behind when a rebase ends.
    let is_rebasing = ["rebase-merge", "rebase-apply"].iter().any(|folder| repo.git_dir().join(folder).exists());
    repo.resolve(if is_rebasing { "REBASE_HEAD" } else { "CHERRY_PICK_HEAD" })
}

/// `stolen-lock`, where the result keeps one parent's holder over another's who acquired first and is still live.
pub fn misresolved(
    history: &History,
    delta: &Delta,
    parents: &[Id],
    said: &LockMessage,
    at: Time,
) -> Result<Vec<Finding>> {
    let mut found = Vec::new();
    for side in &delta.sides {
        let Some(dropped) = side.parent.filter(|parent| parents.contains(parent)) else { continue };
        for item in side.items.iter().filter(|item| said.transfer(item.item.id()).is_none()) {
            let Some((_, new)) = item.replaced(at) else { continue };
            for kept in parents.iter().filter(|parent| **parent != dropped) {
                found.extend(misresolved_item(history, item, [dropped, *kept], &new.holder)?);
            }
        }
    }
    Ok(found)
}

fn misresolved_item(
    history: &History,
    item: &Touched,
    [dropped, kept]: [Id; 2],
    holder: &Holder,
) -> Result<Option<Finding>> {
    let (repo, id, file) = (history.repo, item.item.id(), &item.item.placed.file);
    let second = history.trace(kept, id, file)?.filter(|trace| trace.hold.holder() == holder);
    let Some((second, first)) = second.zip(history.trace(dropped, id, file)?) else { return Ok(None) };
    let may_be_first = history.earliest_acquire(&second)?.is_some_and(|earliest| earliest <= first.hold.acquired);
    if may_be_first || repo.is_ancestor(first.began.id, kept)? {
        return Ok(None);
    }
    let own_events = |tip: Id, other: Id| history.item_events(&repo.commits_between(&[other], &[tip])?, id);
    let on_kept = own_events(kept, dropped)?;
    // A hold that the kept side has had and replaced was judged in the commit that did so.
    if on_kept.iter().map(|each| each.event.clone()).collect::<Timeline>().has_seen(&first.hold) {
        return Ok(None);
    }
    let timeline = history.timeline_for(&first, &[on_kept, own_events(dropped, kept)?].concat())?;
    Ok(ownership::misresolved(item, &timeline, &first.hold, &second.hold))
}
