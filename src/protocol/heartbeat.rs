//! Publishing presence: heartbeats with the checkout's dirty paths, and refusals.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::Serialize;

use super::{Reads, Session, fetch};
use crate::board::View;
use crate::config::Settings;
use crate::error::{Error, Kind, Result};
use crate::git::{Id, Push, Ref};
use crate::identity;
use crate::lock::{Holder, Time};
use crate::pattern::any_covers;
use crate::presence::{MOST_DIRTY_PATHS, MOST_REFUSALS, Presence, REFS, Refusal, Roster};

#[derive(Debug, Serialize)]
pub struct Beat {
    pub holder: Holder,
    pub at: Time,
    /// How many paths were published.
    pub dirty: usize,
    /// When the next one is due.
    #[serde(skip)]
    pub interval: Duration,
}

/// Short enough that a few heartbeats can go missing before the holder counts as silent.
pub(super) fn interval(settings: &Settings) -> Duration {
    (settings.claims.offline_after.duration() / 4).min(Duration::from_secs(60))
}

pub fn heartbeat(session: &Session) -> Result<Beat> {
    session.with_clone_lock(|| {
        let view = fetch::fetch(session, Reads::LedgerOnly)?;
        let mut dirty = dirty_paths(session, &view.settings)?;
        if dirty.len() > MOST_DIRTY_PATHS {
            session.warn(format!("only the first {MOST_DIRTY_PATHS} dirty paths are published"));
            dirty.truncate(MOST_DIRTY_PATHS);
        }
        let interval = interval(&view.settings);
        let beat = Beat { holder: session.me.holder.clone(), at: view.now, dirty: dirty.len(), interval };
        publish_presence(session, &view, |presence| (presence.heartbeat, presence.dirty) = (Some(view.now), dirty))?;
        Ok(beat)
    })
}

/// Sends heartbeats after `last` until `stop` says otherwise, and rides out a remote that is away.
pub fn keep_beating(session: &Session, mut last: Beat, stop: &Receiver<()>) -> Result<Beat> {
    while stop.recv_timeout(last.interval) == Err(RecvTimeoutError::Timeout) {
        match heartbeat(session) {
            Ok(beat) => last = beat,
            Err(error) if matches!(error.kind, Kind::Unreachable | Kind::System) => {
                session.warn(format!("heartbeats are not getting through: {error}"))
            }
            Err(error) => return Err(error),
        }
    }
    Ok(last)
}

/// Takes this holder's heartbeat and dirty paths back. Its refusals stay.
pub fn sign_off(session: &Session) -> Result<()> {
    session.with_clone_lock(|| {
        publish_presence(session, &View::last_known(session.repo)?, |presence| {
            (presence.heartbeat, presence.dirty) = (None, Vec::new())
        })
    })
}

/// Journals are left out: everyone appends to them, and they merge by themselves.
pub(super) fn dirty_paths(session: &Session, settings: &Settings) -> Result<Vec<Utf8PathBuf>> {
    let mut paths = if session.repo.is_bare() { Vec::new() } else { session.repo.dirty_paths()? };
    paths.retain(|path| !settings.is_append_only(path) && !any_covers(&settings.journal.exclude, path));
    Ok(paths)
}

/// The refusal is the answer whether or not it can be logged.
pub(super) fn log_refusal(session: &Session, wanted: &str, error: &Error) {
    let cut = |text: &str| format!("{text:.1000}");
    let logged = session.with_clone_lock(|| {
        let view = View::last_known(session.repo)?;
        let (holder, held_by) = (session.me.holder.clone(), error.holder.clone());
        let refusal = Refusal { at: view.now, holder, wanted: cut(wanted), held_by, message: cut(&error.message) };
        publish_presence(session, &view, |presence| {
            presence.refusals.push(refusal);
            presence.refusals.drain(..presence.refusals.len().saturating_sub(MOST_REFUSALS));
        })
    });
    if let Err(why) = logged {
        session.note(format!(
            "this refusal is not in the shared log: {}",
            why.message.lines().next().unwrap_or_default().trim_end_matches(':')
        ));
    }
}

/// Replaces this holder's presence for this checkout, and deletes those that are outdated.
fn publish_presence(session: &Session, view: &View, change: impl FnOnce(&mut Presence)) -> Result<()> {
    let (repo, checkout) = (session.repo, identity::checkout(session.repo)?);
    let roster = Roster::last_known(repo, &view.settings)?;
    let is_own = |each: &&Presence| each.holder == session.me.holder && each.checkout == checkout;
    let mut presence = roster
        .all
        .iter()
        .find(is_own)
        .cloned()
        .unwrap_or_else(|| Presence::new(session.me.holder.clone(), checkout.clone()));
    change(&mut presence);
    let outdated = roster.outdated(&view.ledger.claims()?.all, view.now);
    push(session, view, &[presence.write(repo, session.signature(view))?], &outdated)
}

/// Replaces these refs below `refs/presence/backlock/` in one push, which also deletes some of the outdated ones.
pub(super) fn push(session: &Session, view: &View, refs: &[(String, Id)], outdated: &[Ref]) -> Result<()> {
    view.check_remote(session.repo)?;
    let is_replaced = |each: &Ref| refs.iter().any(|(name, _)| *name == each.name);
    let outdated: Vec<Ref> = outdated.iter().filter(|each| !is_replaced(each)).take(50).cloned().collect();
    let Some(remote) = &view.remote else {
        let replaced = refs.iter().map(|(name, commit)| (name.clone(), Some(*commit)));
        let edits: Vec<_> = replaced.chain(outdated.into_iter().map(|each| (each.name, None))).collect();
        return session.repo.overwrite_refs(&edits);
    };
    let copies = &fetch::presence_refspec(session, &view.settings);
    let push =
        |outdated| session.with_remote(remote, |remote| remote.push(&Push::Overwrite { refs, outdated, copies }));
    let failure = match push(&outdated)? {
        // Someone else may have deleted the outdated ones first, or the remote may forbid deletions.
        Some(_) if !outdated.is_empty() => push(&[])?,
        failure => failure,
    };
    failure.map_or(Ok(()), |failure| {
        Err(Error::new(Kind::Denied, format!("the push below {REFS} failed:\n{}", failure.words))
            .hint("Heartbeats and messages need the right to push those refs. Locks and claims work without it."))
    })
}
