//! What each hook, `check` and `guard` do: gather a change from git, put it to the rules, and return the findings.
//! Nothing here waits for the clone's queue or changes a ref or a working file, and only pre-push uses the network.

mod arrivals;
mod claims;
mod delta;
mod expiry;
mod holders;
mod judge;
mod lock_ref;
mod lost;
mod parents;
mod past;
mod push;
mod staged;
mod tree;
mod update;
mod you;

pub use arrivals::{Loss, Route, arrivals};
pub use claims::guard;
pub use expiry::expiry_warnings;
pub use past::{check_commit, check_range};
pub use push::{Destination, pre_push, pre_receive};
use serde::Serialize;
pub use staged::{check_staged, pre_commit};
pub use tree::check_tree;
pub use update::Update;

use crate::model::rules::{Finding, Level};
use crate::store::settings::Settings;

#[derive(Default, Serialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// What could not be looked at, and why.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Report {
    pub fn denials(&self) -> usize {
        self.findings.iter().filter(|finding| finding.level == Level::Deny).count()
    }

    /// Something that only adds to a judgement must not stop honest work when it cannot be read.
    fn optional<T: Default>(&mut self, what: &str, result: crate::values::Result<T>) -> T {
        result.map_err(|error| self.warnings.push(format!("{what} could not be checked: {error}"))).unwrap_or_default()
    }
}

/// Gives each finding the level that the settings choose, and drops those that are off.
fn graded(settings: &Settings, findings: impl IntoIterator<Item = Finding>) -> impl Iterator<Item = Finding> {
    let leveled = findings.into_iter().map(|finding| Finding { level: settings.level(finding.rule), ..finding });
    leveled.filter(|finding| finding.level != Level::Off)
}
