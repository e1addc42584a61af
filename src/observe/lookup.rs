//! What a user's words name: an ID in full or in short, one that a task used to have, a line of a file, or a piece of
//! a title.

use std::collections::BTreeMap;

use super::gathered::ByItem;
use super::versions::Versions;
use crate::backlog::lookup::{Candidate, looks_like_an_id, matching};
use crate::git::Repo;
use crate::model::identity::without_spare;
use crate::values::{Error, ItemId, Result};

const MOST_LISTED: usize = 20;

/// What can be named besides the items in the files.
#[derive(Default)]
pub struct Index {
    /// By the snapshot's ID.
    recorded: BTreeMap<ItemId, Recorded>,
    /// What each of the scope's words turned out to name.
    named: BTreeMap<ItemId, Result<ItemId>>,
}

struct Recorded {
    /// The record's own name.
    key: Option<ItemId>,
    title: String,
    is_locked: bool,
}

impl Index {
    pub fn new(repo: &Repo, versions: &Versions, all: &ByItem, typed: &[ItemId]) -> Self {
        let mut index = Index::default();
        for (id, facts) in all.iter().map(|(id, each)| (id, &each.facts)) {
            let record = facts.record.as_ref();
            let title = record.and_then(|record| Some(&record.anchor.as_ref()?.title));
            let title =
                title.or(facts.missing.as_ref().map(|missing| &missing.last.name.title)).cloned().unwrap_or_default();
            let is_locked = record.is_some_and(|record| record.lock.held().is_some());
            index
                .recorded
                .insert(id.clone(), Recorded { key: record.map(|record| record.id.clone()), title, is_locked });
        }
        index.named = typed.iter().map(|typed| (typed.clone(), index.resolve(repo, versions, typed))).collect();
        index
    }

    /// Every item that the scope's words may mean: the one that each names, and those that went by that name.
    pub fn meant<'i>(&'i self, versions: &'i Versions) -> impl Iterator<Item = ItemId> {
        let named = self.named.values().flatten().flat_map(|id| self.formerly(versions, id).chain([id.clone()]));
        let recorded = self.recorded.iter().filter(|(_, each)| {
            each.key.as_ref().is_some_and(|key| self.named.keys().any(|typed| was_taken_as(key, &each.title, typed)))
        });
        named.chain(recorded.map(|(id, _)| id.clone()))
    }

    /// The snapshot's ID for the item. Words that name none come back as they are, since another branch may have that ID.
    pub fn resolve(&self, repo: &Repo, versions: &Versions, typed: &ItemId) -> Result<ItemId> {
        if let Some(known) = self.named.get(typed) {
            return known.clone();
        }
        if self.recorded.contains_key(typed) || versions.has(typed) {
            return Ok(typed.clone());
        }
        if let Some(id) = self.formerly(versions, typed).next().or(on_line(repo, versions, typed)?) {
            return Ok(id);
        }
        let (mut titles, mut others) = (versions.titles(), BTreeMap::new());
        for (id, each) in &self.recorded {
            if each.is_locked { &mut titles } else { &mut others }.entry(id.clone()).or_insert(each.title.clone());
        }
        for titles in [titles, others] {
            let candidates: Vec<Candidate> = titles.iter().map(|(id, title)| Candidate { id, title }).collect();
            match matching(typed, &candidates)[..] {
                [] => {}
                [only] => return Ok(candidates[only].id.clone()),
                ref several => return Err(ambiguous(typed, several.iter().map(|index| &candidates[*index]))),
            }
        }
        Ok(typed.clone())
    }

    /// The items that the ledger or another version knows by this ID.
    fn formerly<'i>(&'i self, versions: &'i Versions, id: &'i ItemId) -> impl Iterator<Item = ItemId> {
        let in_ledger = self.recorded.iter().filter(move |(_, each)| each.key.as_ref() == Some(id)).map(|(now, _)| now);
        in_ledger
            .chain(versions.aliases.iter().map(move |aliases| aliases.of(id)))
            .filter(move |now| *now != id)
            .cloned()
    }
}

/// Whether the words name the item as its record does, which is how its holder took it.
pub fn was_taken_as(key: &ItemId, title: &str, typed: &ItemId) -> bool {
    let id = without_spare(key);
    let may_match = !typed.is_numbered() && (looks_like_an_id(typed) || !title.is_empty());
    [key, &id].contains(&typed) || (may_match && !matching(typed, &[Candidate { id: &id, title }]).is_empty())
}

pub fn ambiguous<'c>(typed: &ItemId, all: impl ExactSizeIterator<Item = &'c Candidate<'c>>) -> Error {
    let count = all.len();
    let listed: String = all.take(MOST_LISTED).map(|each| format!("\n  {}  {:.60}", each.id, each.title)).collect();
    let more = if count > MOST_LISTED { "\n  …" } else { "" };
    Error::usage(format!("`{typed}` names {count} items:{listed}{more}")).hint("Give one of these IDs.")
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
