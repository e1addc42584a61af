//! The facts about each item while they are being gathered, with what is still needed to complete them.

use std::collections::BTreeMap;

use super::history::LockChange;
use crate::model::Facts;
use crate::model::facts::StatusWrite;
use crate::model::trunk::Arrival;
use crate::values::{Id, ItemId};

pub type ByItem = BTreeMap<ItemId, Gathered>;

#[derive(Default)]
pub struct Gathered {
    pub facts: Facts,
    pub lock_changes: Vec<LockChange>,
    pub writes: Vec<UnplacedWrite>,
    /// A `Closes` that the trunk's file agrees with. It is placed only if something speaks against the file.
    pub closed_in_file: Option<Arrival>,
}

/// A write whose place among the trunk's commits is worked out only if the trunk may have overtaken it.
pub struct UnplacedWrite {
    pub write: StatusWrite,
    /// The branch's commit that made it.
    pub commit: Option<Id>,
    /// The trunk that its writer had fetched.
    pub fetched: Option<Id>,
}
