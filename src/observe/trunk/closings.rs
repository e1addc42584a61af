//! Which items the trunk's `Closes` commits are about.

use rustc_hash::FxHashSet;

use super::items::Trunk;
use super::mentions::{Mentions, Statement, arrival};
use crate::model::identity::{Followed, Name, Sought};
use crate::model::trunk::{Arrival, Cause, Effect, TrunkEvent};
use crate::values::{ItemId, Result};

pub struct Closed {
    pub sought: Sought,
    pub item: Followed,
    pub closings: Vec<Arrival>,
    /// `None` if the file says that the item is closed, so that as a rule history need not be read.
    pub event: Option<TrunkEvent>,
}

impl Trunk<'_> {
    /// `in_ledger` are the IDs of the items that wait there or have a record.
    pub fn closed(&self, mentions: &Mentions, in_ledger: &FxHashSet<&ItemId>) -> Result<Vec<Closed>> {
        let (statements, mut all) = (mentions.statements(), Vec::new());
        if statements.is_empty() {
            return Ok(all);
        }
        let reverted: FxHashSet<&ItemId> =
            statements.iter().filter(|each| each.is_reverted).map(|each| each.word).collect();
        let ids = self.files.values().flat_map(|file| file.ids()).chain(in_ledger.iter().copied());
        // An ID of another kind, such as a tracker's, is no reason to read history.
        let prefixes: FxHashSet<&[u8]> = ids.filter_map(ItemId::prefix).collect();
        for each in statements.iter().filter(|each| each.word.prefix().is_none_or(|prefix| prefixes.contains(prefix))) {
            all.extend(self.closed_by(each, reverted.contains(each.word), in_ledger)?);
        }
        Ok(all)
    }

    /// Whether that commit has the ID under the same title. After a renumbering it is another item's.
    fn was_called(&self, name: &Name, commit: &str) -> Result<bool> {
        let history = &self.history;
        let title = history.cache.answer(format_args!("title {commit} {}", name.id), || {
            let tree = history.repo.commit_named(commit)?.tree;
            Ok(history.locate(tree, &name.id, &name.file)?.map(|placed| placed.entry.title))
        })?;
        Ok(title.as_ref() == Some(&name.title))
    }

    fn closed_by(
        &self,
        statement: &Statement,
        has_revert: bool,
        in_ledger: &FxHashSet<&ItemId>,
    ) -> Result<Option<Closed>> {
        let (history, repo) = (&self.history, self.history.repo);
        let word = statement.word;
        // On the trunk itself, an ID such as `BL-1` needs no looking up.
        let is_plain = word.is_numbered() && statement.mention.commit == statement.mention.arrival;
        let (sought, named_in) = match if is_plain { None } else { statement.task(history)? } {
            Some((name, commit)) => (Sought::Named(name), Some(commit)),
            // No file had the task then, but it may have been waiting in the ledger.
            None if word.is_numbered() || in_ledger.contains(word) || self.has(word) => {
                (Sought::Id(word.clone()), None)
            }
            None => return Ok(None),
        };
        let closings = statement.closings(history)?;
        if let Some((file, item)) = self.find(&sought).filter(|(_, item)| !has_revert && item.unit().status.is_closed())
            && let name = Name::in_file(&item, file)
            && (named_in.is_some() || self.was_called(&name, &statement.mention.arrival)?)
        {
            return Ok(Some(Closed { sought, item: Followed::Listed(name), closings, event: None }));
        }
        let position = self.event(arrival(history, statement.mention)?, Effect::Closes)?.position;
        let item = match named_in {
            Some(commit) => self.locate(&sought, &*self.fork_at(repo.commit_named(&commit)?.id)?)?.certainly,
            // An item that is added later is another, unless `sync` adds it: then it was waiting in the ledger.
            None => {
                let birth =
                    self.lineage(position - 1)?.birth(&sought, position - 1).map(|(at, each)| (at, each.cause.clone()));
                let is_later =
                    birth.is_some_and(|(at, cause)| at > position && !matches!(cause, Some((Cause::Sync, _))));
                // A task that the files had is unnamed only if several had that name.
                let was_listed = self.was_listed(&sought, position - 1)?;
                if (was_listed && !word.is_numbered()) || (is_later && !was_listed) {
                    return Ok(None);
                }
                self.follow(&sought, position - 1)?
            }
        };
        let effect = if statement.is_reverted { Effect::Reverts } else { Effect::Closes };
        let event = self.event(arrival(history, statement.last)?, effect)?;
        Ok(Some(Closed { sought, item, closings, event: Some(event) }))
    }
}
