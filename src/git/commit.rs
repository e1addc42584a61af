//! A commit as plain data.

use super::Id;
use crate::values::Time;

#[derive(Debug)]
pub struct Commit {
    pub id: Id,
    pub tree: Id,
    /// Empty for a root commit, and at the boundary of a shallow clone.
    pub parents: Vec<Id>,
    /// Whether the commit has parents that this shallow clone lacks.
    pub is_boundary: bool,
    pub author: String,
    pub authored: Time,
    pub committed: Time,
    pub message: String,
}
