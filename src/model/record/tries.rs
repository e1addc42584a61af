//! The tries at an item that have failed, on any machine. Pure.

use std::fmt;

use crate::values::{Id, Time, parse_id};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tries {
    /// The oldest first.
    pub failures: Vec<Failure>,
    /// Whether they have blocked the item. Once a person sets it back, the count starts anew.
    pub is_spent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub at: Time,
    /// The commit that could not land, until work is handed in again.
    pub tip: Option<Id>,
    /// In backlock's words, never a command's.
    pub reason: String,
}

impl Tries {
    /// A commit that fails to land again is still one try.
    pub fn add(&mut self, failure: Failure) {
        if self.is_spent {
            *self = Tries::default();
        }
        match self.failures.iter_mut().find(|old| old.tip.is_some() && old.tip == failure.tip) {
            Some(same) => same.reason = failure.reason,
            None => self.failures.push(failure),
        }
    }

    /// Those that count against `--attempts`.
    pub fn counted(&self) -> &[Failure] {
        if self.is_spent { &[] } else { &self.failures }
    }

    pub fn summary(failures: &[Failure]) -> Option<String> {
        Some(match failures {
            [only] => format!("a try failed: {}", only.reason),
            all => format!("{} tries failed, the last since {}", all.len(), all.last()?.reason),
        })
    }

    pub fn hand_in(&mut self) {
        self.failures.iter_mut().for_each(|failure| failure.tip = None);
    }
}

impl Failure {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut words = text.splitn(3, ' ');
        Some(Failure { at: words.next()?.parse().ok()?, tip: parse_id(words.next()?), reason: words.next()?.into() })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} {}", self.at.rfc3339(), self.tip.map_or("-".into(), |tip| tip.to_string()), self.reason)
    }
}
