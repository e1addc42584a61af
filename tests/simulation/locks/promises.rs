//! What backlock has promised so far.

use std::collections::{BTreeMap, BTreeSet};

pub const HOLDERS: usize = 8;

#[derive(Default)]
pub struct Promises {
    /// Until which minute each holder was told that it has each item.
    pub grants: BTreeMap<(String, usize), i64>,
    /// Items whose release as `done` succeeded, or whose work has landed.
    pub done: BTreeSet<String>,
    /// Items whose work has reached the trunk, after a `done` or with a `Closes`.
    pub landed: BTreeSet<String>,
    pub closed_by_commit: BTreeSet<String>,
    /// Each item and Status that a command or a landing may have set, even if it was killed before it could say so.
    pub maybe_set: BTreeSet<(String, String)>,
    /// Words that the trunk's backlog must contain.
    pub trunk_text: BTreeSet<String>,
    /// Words that it must contain after the next `sync`.
    pub ledger_text: BTreeSet<String>,
    /// For each holder, words that its backlog files must contain.
    pub text: [BTreeSet<String>; HOLDERS],
    pub carried: [Carried; HOLDERS],
    /// The item of the last lock command that named one.
    pub last_item: Option<String>,
    /// The remote's refs and the ledger's tip when they were last checked.
    pub remote_refs: String,
    pub lock_tip: Option<String>,
}

/// What lands, or is lost, with a holder's present branch.
#[derive(Default)]
pub struct Carried {
    /// The items that `done` was run for, and whether that stands: it succeeded, and nobody has chosen a Status since.
    pub finished: BTreeMap<String, bool>,
    /// The items that a command here gave a Status, and those that one released with none.
    pub chosen: BTreeSet<String>,
    pub released: BTreeSet<String>,
    pub released_as_done: BTreeSet<String>,
    /// The locks that commands here gave out, each as its item and holder.
    pub grants: BTreeSet<(String, usize)>,
}
