//! The rules' names and default levels, and what a broken rule looks like.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::values::ItemId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    BundledLock,
    BundledRelease,
    StolenLock,
    LockedEdit,
    LockSyntax,
    HolderId,
    TtlCeiling,
    LockOnClosed,
    CoupledFields,
    DuplicateId,
    ConflictMarkers,
    LockOffRef,
    LostLock,
    ClaimedPath,
    AppendOnly,
    TrunkCommit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Deny,
    Warn,
    Off,
}

impl Rule {
    pub fn default_level(self) -> Level {
        match self {
            Rule::BundledRelease | Rule::TrunkCommit => Level::Off,
            Rule::LockedEdit | Rule::CoupledFields | Rule::LostLock | Rule::ClaimedPath => Level::Warn,
            _ => Level::Deny,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// Where a rule is broken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[display("{file}:{line}")]
pub struct Spot {
    pub file: Utf8PathBuf,
    pub line: usize,
    pub item: Option<ItemId>,
}

impl Spot {
    pub fn in_file(file: &Utf8Path, line: usize) -> Self {
        Spot { file: file.to_owned(), line, item: None }
    }

    /// The item or, outside one, the file.
    pub fn name(&self) -> &str {
        self.item.as_ref().map_or(self.file.as_str(), ItemId::as_str)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub rule: Rule,
    pub level: Level,
    #[serde(flatten)]
    pub spot: Spot,
    pub message: String,
    /// What to do about it, with the command to type.
    pub hint: String,
    /// The past commit that broke the rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

impl Finding {
    pub fn new(rule: Rule, spot: Spot, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Finding { rule, level: rule.default_level(), spot, message: message.into(), hint: hint.into(), commit: None }
    }
}
