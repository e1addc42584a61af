//! Sorting the marks of all commits by the item or pattern that each is about. Pure.

use std::collections::BTreeMap;

use super::mark::{ItemHistory, Mark, Subject};
use crate::model::holds::How;
use crate::store::presence::Refusal;
use crate::values::ItemId;
use crate::values::message::Verb;
use crate::values::pattern::{Case, Pattern, Reach, overlap};

/// What a user's word may name.
pub struct Name {
    pub id: ItemId,
    /// The IDs that the item which it names has, and has had.
    pub items: Vec<ItemId>,
    pub pattern: Option<(Pattern, Reach)>,
    pub case: Case,
}

impl Name {
    pub fn covers(&self, subject: &Subject) -> bool {
        match (subject, &self.pattern) {
            (Subject::Item(id), _) => *id == self.id || self.items.contains(id),
            // `**` covers a file named like any item, but that is not what was asked.
            (Subject::Claim(claimed, _), Some((pattern, _))) if self.id.is_numbered() => claimed == pattern,
            (Subject::Claim(claimed, reach), Some(named)) => {
                overlap((claimed, *reach), (&named.0, named.1), self.case).is_some()
            }
            (Subject::Claim(..), None) => false,
        }
    }

    pub fn was_wanted_in(&self, refusal: &Refusal) -> bool {
        let listed = refusal.wanted.split(", ").map(|each| each.split(" and ").next().unwrap_or(each));
        listed.chain([refusal.wanted.as_str()]).any(|each| {
            self.covers(&Subject::Item(ItemId::new(each)))
                || Pattern::parse(each).is_ok_and(|pattern| self.covers(&Subject::Claim(pattern, Reach::Tree)))
        })
    }
}

/// What the commits say of each wanted item and pattern.
pub struct Histories<'a> {
    pub wanted: Option<&'a Name>,
    pub all: BTreeMap<Subject, ItemHistory>,
    /// How many marks there are.
    pub count: usize,
}

impl Histories<'_> {
    pub fn of(&mut self, subject: &Subject) -> Option<&mut ItemHistory> {
        self.wanted.is_none_or(|name| name.covers(subject)).then(|| self.all.entry(subject.clone()).or_default())
    }

    /// Adds the marks of one commit, oldest first.
    pub fn add(&mut self, subject: &Subject, mut marks: Vec<Mark>) {
        let mut ended: Option<usize> = None;
        for index in 0..marks.len() {
            (marks[index].rank, self.count) = (self.count, self.count + 1);
            match marks[index].end() {
                Some(end) if end.how == How::Reported => {}
                Some(_) => ended = Some(index).filter(|_| marks[index].verb != Some(Verb::Released)),
                None => {
                    if let Some(ended) = ended.take() {
                        (marks[index].follows, marks[ended].is_followed) = (marks[ended].end().cloned(), true);
                    }
                }
            }
        }
        self.of(subject).into_iter().for_each(|history| history.marks.append(&mut marks));
    }
}
