//! How far the date of a commit can be trusted as an acquire time. A host's squash that keeps only a title looks much
//! like a lock that was typed on the trunk at that moment.

use super::{History, Trace};
use crate::git::Commit;
use crate::model::holds::Basis;
use crate::values::message::LockMessage;
use crate::values::{Result, Span, Time};

impl History<'_> {
    /// The earliest that the hold may have begun, if its acquire time may be only the date of a squash.
    pub fn earliest_acquire(&self, trace: &Trace) -> Result<Option<Time>> {
        let (repo, Trace { hold, began, .. }) = (self.repo, trace);
        if hold.basis != Basis::Dated || began.parents.len() != 1 {
            return Ok(None);
        }
        let Some(trunk) = self.settings.find_trunk(repo)? else { return Ok(None) };
        let message = LockMessage::parse(&began.message);
        let is_own_message = !message.steps.is_empty() && !message.is_squash;
        if is_own_message || !repo.is_ancestor(began.id, trunk.tip)? {
            return Ok(None);
        }
        let changed = repo.diff(repo.commit(began.parents[0])?.tree, began.tree)?;
        if names_a_request(began) || changed.iter().any(|file| !self.settings.is_backlog(&file.path)) {
            return Ok(Some(Time::from_seconds(0)));
        }
        // A lock alone may be a squash too, where there is a host. The sign is that part of its ttl had gone already.
        let by_ttl = hold.lock.expires - self.settings.ttl - Span::from_seconds(59);
        let has_host = trunk.reference.is_remote();
        Ok((has_host && (hold.acquired - by_ttl).seconds() >= 120).then_some(by_ttl))
    }
}

/// As GitHub, Gitea, GitLab, Bitbucket and Azure do.
fn names_a_request(commit: &Commit) -> bool {
    ["(#", "(!", "See merge request ", "(pull request #", "Merged PR "]
        .iter()
        .any(|words| commit.message.contains(words))
}
