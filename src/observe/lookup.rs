//! What a user's words name: an ID in full or in short, one that a task used to have, a line of a file, or a piece of
//! a title.

use std::collections::BTreeMap;

use super::versions::Versions;
use crate::backlog::lookup::{Candidate, matching};
use crate::git::Repo;
use crate::store::ledger::Record;
use crate::values::{Error, ItemId, Result};

const MOST_LISTED: usize = 20;

/// The snapshot's ID for the item. Words that name none come back as they are, since another branch may have that ID.
pub fn resolve(repo: &Repo, versions: &Versions, records: &BTreeMap<ItemId, Record>, typed: &ItemId) -> Result<ItemId> {
    if records.contains_key(typed) || versions.has(typed) {
        return Ok(typed.clone());
    }
    if let Some(id) = formerly(versions, records, typed).next().or(on_line(repo, versions, typed)?) {
        return Ok(id);
    }
    let mut titles = versions.titles();
    for (id, task) in records
        .iter()
        .filter_map(|(id, record)| Some((id, record.task.as_ref().filter(|_| record.lock.held().is_some())?)))
    {
        titles.entry(id.clone()).or_insert_with(|| task.title.clone());
    }
    let candidates: Vec<Candidate> = titles.iter().map(|(id, title)| Candidate { id, title }).collect();
    match &matching(typed, &candidates)[..] {
        [] => Ok(typed.clone()),
        [only] => Ok(candidates[*only].id.clone()),
        several => {
            let line = |index: &usize| format!("\n  {}  {:.60}", candidates[*index].id, candidates[*index].title);
            let listed: String = several.iter().take(MOST_LISTED).map(line).collect();
            let more = if several.len() > MOST_LISTED { "\n  …" } else { "" };
            Err(Error::usage(format!("`{typed}` names {} items:{listed}{more}", several.len()))
                .hint("Give one of these IDs."))
        }
    }
}

/// The items that the ledger or another version knows by this ID.
pub fn formerly<'a>(
    versions: &'a Versions,
    records: &'a BTreeMap<ItemId, Record>,
    id: &'a ItemId,
) -> impl Iterator<Item = ItemId> {
    let in_ledger = records.iter().filter(move |(_, record)| record.id == *id).map(|(now, _)| now);
    in_ledger.chain(versions.aliases.iter().map(move |aliases| aliases.of(id))).filter(move |now| *now != id).cloned()
}

/// `FILE:LINE`, from the current folder or else from the top.
fn on_line(repo: &Repo, versions: &Versions, typed: &ItemId) -> Result<Option<ItemId>> {
    let Some((file, Ok(line))) = typed.as_str().rsplit_once(':').map(|(file, line)| (file, line.parse())) else {
        return Ok(None);
    };
    let paths = repo.path_from_top(file.into()).into_iter().chain([file.into()]);
    let Some(parsed) = paths.filter_map(|path| versions.working.get(&path)).next() else { return Ok(None) };
    let missing = || {
        Error::usage(format!("no item is on line {line} of {}", parsed.path))
            .hint("List the items with `backlock status --all`.")
    };
    Ok(Some(versions.aliases[0].of(&parsed.item_on_line(line).ok_or_else(missing)?.id).clone()))
}
