//! The commits that a change is made from: its parents, and those that it squashes or picks.

use crate::git::{self, Commit, Id, Repo, parse_id};
use crate::system::files;
use crate::values::Result;
use crate::values::message::LockMessage;

/// pre-commit sees what a squash or a cherry-pick is made from, but the commit keeps no trace of that unless its message
/// does. So it is noted here for pre-push, by the commit's author time, which a rebase keeps.
const SOURCES: &str = "backlock/sources";
const MOST_SOURCES: usize = 200;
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

fn being_squashed(repo: &Repo) -> Result<Option<Id>> {
    Ok(squashed(repo, &read(repo, "SQUASH_MSG")?))
}

/// The commits that are being merged or squashed into HEAD.
pub fn being_merged(repo: &Repo) -> Result<Vec<Id>> {
    Ok(read(repo, "MERGE_HEAD")?.lines().filter_map(parse_id).chain(being_squashed(repo)?).collect())
}

/// The commit at which a cherry-pick or a rebase has stopped.
pub fn being_picked(repo: &Repo) -> Result<Option<Id>> {
    // Git can leave REBASE_HEAD behind when a rebase ends.
    let is_rebasing = ["rebase-merge", "rebase-apply"].iter().any(|folder| repo.git_dir().join(folder).exists());
    repo.resolve(if is_rebasing { "REBASE_HEAD" } else { "CHERRY_PICK_HEAD" })
}

/// Notes the sources of the commit whose hook this is.
pub fn note_sources(repo: &Repo) -> Result<()> {
    let sources = Vec::from_iter(being_squashed(repo)?.into_iter().chain(being_picked(repo)?));
    let (Some(authored), [_, ..]) = (git::author_time(), &sources[..]) else { return Ok(()) };
    let file = repo.common_dir().join(SOURCES);
    let earlier = files::read_text(&file)?.unwrap_or_default();
    let new = sources.iter().map(|source| format!("{authored} {source}\n"));
    let lines = new.chain(earlier.split_inclusive('\n').map(str::to_owned));
    files::write(&file, lines.take(MOST_SOURCES).collect::<String>().as_bytes())
}

/// Those that this clone still has.
pub fn sources_of(repo: &Repo, commit: &Commit) -> Result<Vec<Id>> {
    let noted = files::read_text(&repo.common_dir().join(SOURCES))?.unwrap_or_default();
    let start = format!("{} ", commit.authored);
    let sources = noted.lines().filter_map(|line| parse_id(line.strip_prefix(&start)?));
    Ok(sources.filter(|source| *source != commit.id && repo.has_object(*source)).collect())
}
