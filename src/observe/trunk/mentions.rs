//! What the messages of the trunk's commits close and revert. Each message is read once, and the cache keeps the result.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::git::Commit;
use crate::model::end_by_closing;
use crate::model::holds::{End, How, Timeline};
use crate::model::identity::Name;
use crate::model::mention::Mention;
use crate::model::trunk::Arrival;
use crate::observe::history::History;
use crate::values::{Id, ItemId, Result, Time, parse_id};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Mentions {
    /// The commit up to which all messages have been read. The rest holds only while the trunk has stood there.
    tip: String,
    /// Oldest first.
    all: Vec<Mention>,
}

/// One ID in a message that says `Closes`.
pub struct Statement<'m> {
    pub word: &'m ItemId,
    pub mention: &'m Mention,
    /// That commit or, if it was reverted, the last of its reverts and their reverts.
    pub last: &'m Mention,
    pub is_reverted: bool,
}

impl Mentions {
    pub fn read(history: &History, tip: Id) -> Result<Self> {
        let (repo, question) = (history.repo, format!("mentions {}", history.trunk_name()));
        let (mut mentions, unread) = if let Some(known) = history.cache.recall::<Mentions>(&question)
            && let Some(read) = parse_id(&known.tip).filter(|read| repo.has_object(*read))
            && let Ok(new) = repo.commits_between(&[read], &[tip]).map(FxHashSet::from_iter)
            && history.mainline(tip).find(|id| !new.contains(id)) == Some(read)
        {
            (known, history.arrivals(tip, |id| new.contains(id))?)
        } else {
            (Mentions::default(), history.arrivals(tip, |_| true)?)
        };
        for (id, arrival) in &unread {
            let mention = Mention::of(*id, &repo.commit(*id)?.message, *arrival);
            mentions.all.extend((!mention.says_nothing()).then_some(mention));
        }
        if !unread.is_empty() {
            mentions.tip = tip.to_string();
            history.cache.count(unread.len());
            history.cache.keep(question, &mentions);
        }
        Ok(mentions)
    }

    pub fn reverts(&self) -> impl Iterator<Item = &Mention> {
        self.all.iter().filter(|each| !each.reverts.is_empty())
    }

    pub fn statements(&self) -> Vec<Statement<'_>> {
        let reverts: Vec<usize> = (0..self.all.len()).filter(|index| !self.all[*index].reverts.is_empty()).collect();
        let mut statements = Vec::new();
        for (index, mention) in self.all.iter().enumerate() {
            let later = reverts.iter().filter(|revert| **revert > index).map(|revert| &self.all[*revert]);
            let (last, is_reverted) = mention.last_word(later);
            statements.extend(mention.closes.iter().map(|word| Statement { word, mention, last, is_reverted }));
        }
        statements
    }
}

impl Statement<'_> {
    fn may_name(&self, id: &ItemId) -> bool {
        id == self.word || id.local_part().is_some_and(|local| ItemId::new(local) == *self.word)
    }

    /// The commits with which it took effect. One that came with its own revert never did.
    pub fn closings(&self, history: &History) -> Result<Vec<Arrival>> {
        let (first, last) = (arrival(history, self.mention)?, arrival(history, self.last)?);
        Ok(if self.is_reverted {
            Vec::from_iter((first.commit != last.commit).then_some(first))
        } else {
            vec![first, last]
        })
    }

    /// The one task that a word such as `T002` named for the commit's author, and a commit that has it under that name.
    /// The parent comes first, since the commit may itself remove the task or renumber the list.
    pub fn task(&self, history: &History) -> Result<Option<(Name, String)>> {
        history.cache.answer(format_args!("named {} {:?}", self.mention.commit, self.word.as_str()), || {
            let commit = history.repo.commit_named(&self.mention.commit)?;
            for id in commit.parents.iter().take(1).chain([&commit.id]) {
                let files = history.backlog_files(history.repo.commit(*id)?.tree)?;
                let items = files.iter().flat_map(|file| file.items().map(move |item| (file, item)));
                match &items.filter(|(_, item)| self.may_name(&item.id)).collect::<Vec<_>>()[..] {
                    [] => {}
                    [(file, item)] => return Ok(Some((Name::in_file(item, file), id.to_string()))),
                    _ => break,
                }
            }
            Ok(None)
        })
    }
}

pub fn arrival(history: &History, mention: &Mention) -> Result<Arrival> {
    let commit = history.repo.commit_named(&mention.arrival)?;
    Ok(Arrival { commit: commit.id, origin: parse_id(&mention.commit).unwrap_or(commit.id), at: commit.committed })
}

/// The ends that closing commits put to the holds of a timeline that were still running. `id` is the one that the
/// item had at the time.
pub fn closing_ends(
    history: &History,
    statements: &[Statement],
    id: &ItemId,
    timeline: &Timeline,
    now: Time,
) -> Result<Vec<(End, Rc<Commit>)>> {
    let mut closings = Vec::new();
    for each in statements.iter().filter(|each| each.may_name(id)) {
        if id.is_numbered() || each.task(history)?.is_some_and(|(name, _)| name.id == *id) {
            closings.extend(each.closings(history)?);
        }
    }
    let mut ends = Vec::new();
    for each in timeline.histories() {
        if let Some((end, closing)) = end_by_closing(each.last, &closings, now)
            && end.lock.is_live(end.at)
            && each.end.is_none_or(|own| own.at > end.at || own.how == How::Reported)
        {
            ends.push((end, history.repo.commit(closing.commit)?));
        }
    }
    Ok(ends)
}
