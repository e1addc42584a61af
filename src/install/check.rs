//! What was found about one part of the set-up, and how to mend it.

use serde::Serialize;

use crate::git::Repo;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Ok,
    /// It works here and now, but there is something to know.
    Warning,
    Broken,
}

#[derive(Serialize)]
pub struct Check {
    pub part: String,
    pub health: Health,
    pub message: String,
    pub mend: Option<String>,
}

impl Check {
    pub(super) fn ok(part: &str, message: impl Into<String>) -> Self {
        Check { part: part.to_owned(), health: Health::Ok, message: message.into(), mend: None }
    }

    pub(super) fn warning(part: &str, message: impl Into<String>, mend: impl Into<String>) -> Self {
        Check { health: Health::Warning, mend: Some(mend.into()), ..Check::ok(part, message) }
    }

    pub(super) fn broken(part: &str, message: impl Into<String>, mend: impl Into<String>) -> Self {
        Check { health: Health::Broken, ..Check::warning(part, message, mend) }
    }
}

pub(super) fn reinstall(repo: &Repo) -> &'static str {
    if repo.is_bare() { "Run `backlock install --server`." } else { "Run `backlock install`." }
}
