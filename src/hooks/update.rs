//! The lines in which git tells a hook what a push moves.

use itertools::Itertools;

use crate::git::{Id, parse_id};

/// One ref that a push moves.
pub struct Update {
    /// Its name on the remote.
    pub name: String,
    /// `None` if the push makes the ref.
    pub old: Option<Id>,
    /// `None` if the push deletes it.
    pub new: Option<Id>,
}

impl Update {
    pub fn new(name: &str, old: &str, new: &str) -> Self {
        let [old, new] = [old, new].map(|id| parse_id(id).filter(|id| !id.is_null()));
        Update { name: name.to_owned(), old, new }
    }

    /// Reads `<local ref> <new> <remote ref> <old>`, from the end: the first is what the user typed, spaces and all.
    pub fn sent(line: &str) -> Option<Self> {
        line.split_whitespace().rev().next_tuple().map(|(old, name, new)| Update::new(name, old, new))
    }

    /// Reads `<old> <new> <ref>`.
    pub fn received(line: &str) -> Option<Self> {
        line.split_ascii_whitespace().next_tuple().map(|(old, new, name)| Update::new(name, old, new))
    }
}
