//! What an agent that starts in a worktree should know: what that worktree's holders hold, and what was said to them.

use std::sync::mpsc::channel;
use std::time::Duration;

use serde::Serialize;

use super::{Listing, status};
use crate::commands::messages::inbox;
use crate::commands::{ClaimReport, Freshness, Inbox, Reads, Session, fetch};
use crate::git::Repo;
use crate::model::ItemReport;
use crate::store::identity::{self, Identity, Source};
use crate::values::{Holder, Result};

/// How long the start of a session may wait for the remote.
const PATIENCE: Duration = Duration::from_secs(2);
/// Messages expire within a day, so only the worktree's latest holders are likely to have any.
const MOST_READERS: usize = 20;

#[derive(Serialize)]
pub struct Recap {
    pub items: Vec<ItemReport>,
    pub claims: Vec<ClaimReport>,
    pub unread: Vec<Unread>,
}

/// It stays unread, since its holder may be another session that still runs.
#[derive(Serialize)]
pub struct Unread {
    pub holder: Holder,
    #[serde(flatten)]
    pub inbox: Inbox,
}

pub fn recap(session: &Session) -> Result<Recap> {
    let mut names = identity::names_of_caller(session.repo, &session.me)?;
    let is_unused = session.me.source == Source::Default && names.len() == 1;
    if !is_unused {
        fetch_briefly(session)?;
    }
    names.retain(|name| *name != session.me.holder);
    names.push(session.me.holder.clone());
    let status = status(session, Listing::Locked, Freshness::Offline)?;
    let is_ours = |item: &ItemReport| item.lock.as_ref().is_some_and(|lock| lock.live && names.contains(&lock.holder));
    let mut unread = Vec::new();
    for holder in names.iter().rev().take(MOST_READERS) {
        let inbox = inbox::preview(&session.acting_as(Identity { holder: holder.clone(), ..session.me.clone() }))?;
        unread.extend((!inbox.is_empty()).then(|| Unread { holder: holder.clone(), inbox }));
    }
    Ok(Recap {
        items: status.items.into_iter().filter(is_ours).collect(),
        claims: status.claims.into_iter().filter(|claim| names.contains(&claim.holder)).collect(),
        unread,
    })
}

/// A fetch that fails leaves the last known state. One that is slow is left to finish by itself, since a git that is
/// killed may leave its refs locked.
fn fetch_briefly(session: &Session) -> Result<()> {
    let (top, me, (finished, wait)) = (session.repo.top()?.to_owned(), session.me.clone(), channel());
    std::thread::spawn(move || {
        let fetched = Repo::open(&top)
            .and_then(|repo| fetch::fetch(&Session::new(&repo.unattended(), me, &|_| {}), Reads::NoBranch).map(drop));
        finished.send(fetched).ok();
    });
    wait.recv_timeout(PATIENCE).ok();
    Ok(())
}
