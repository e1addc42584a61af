//! Publishing presence: heartbeats with the checkout's dirty paths, and refusals.

use std::collections::BTreeSet;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::commands::{Reads, Session, fetch};
use crate::git::{Id, Push};
use crate::observe::View;
use crate::store::identity;
use crate::store::presence::mail::{self, Outbox};
use crate::store::presence::members::{LocalSessions, Member};
use crate::store::presence::{self, MOST_DIRTY_PATHS, MOST_REFUSALS, Presence, REFS, Refusal, Roster};
use crate::store::settings::Settings;
use crate::values::pattern::any_covers;
use crate::values::{Error, Holder, Kind, Result, Time};

/// So many fit on the shortest command line, which is that of Windows.
const MOST_DELETIONS: usize = 100;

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
pub fn interval(settings: &Settings) -> Duration {
    (settings.claims.offline_after.duration() / 4).min(Duration::from_secs(60))
}

/// Sends one now, whoever has the turn.
pub fn heartbeat(session: &Session) -> Result<Beat> {
    session.with_clone_lock(|| {
        let view = fetch::fetch(session, Reads::LedgerOnly)?;
        let (mut sessions, member) = (LocalSessions::read(session.repo)?, member(session, &view)?);
        publish_sessions(session, &view, &mut sessions, &member)?;
        Ok(Beat::of(member, &view.settings))
    })
}

impl Beat {
    pub fn of(member: Member, settings: &Settings) -> Self {
        let dirty = member.dirty.map_or(0, |paths| paths.len());
        Beat { holder: member.holder, at: member.at, dirty, interval: interval(settings) }
    }
}

/// This holder as it is now, with something to publish.
pub fn member(session: &Session, view: &View) -> Result<Member> {
    let mut dirty = dirty_paths(session, &view.settings)?;
    if !dirty.is_empty() {
        // The name of an untracked file is the user's own affair, unless they have claimed it.
        let (repo, head) = (session.repo, session.repo.tree_of(session.repo.head()?)?);
        let staged = repo.staged(&|path| dirty.binary_search_by(|each| each.as_path().cmp(path)).is_ok())?;
        let staged = BTreeSet::from_iter(staged.into_iter().map(|entry| entry.path));
        let mut own = view.ledger.claims()?.all;
        own.retain(|claim| claim.lock.holder == session.me.holder && claim.lock.is_live(view.now));
        let is_tracked = |path: &Utf8PathBuf| staged.contains(path) || matches!(repo.blob_at(head, path), Ok(Some(_)));
        dirty.retain(|path| is_tracked(path) || own.iter().any(|claim| claim.pattern.covers(path)));
    }
    if dirty.len() > MOST_DIRTY_PATHS {
        session.warn(format!("only the first {MOST_DIRTY_PATHS} dirty paths are published"));
        dirty.truncate(MOST_DIRTY_PATHS);
    }
    Ok(Member { dirty: Some(dirty), ..idle_member(session, view)? })
}

pub fn idle_member(session: &Session, view: &View) -> Result<Member> {
    let (holder, checkout) = (session.me.holder.clone(), identity::checkout(session.repo)?);
    Ok(Member { holder, checkout, at: view.now, dirty: None, kept_since: None })
}

/// Whether this holder cannot wait for the clone's turn: it has no heartbeat out, or one that will soon count as silence.
pub fn is_overdue(session: &Session, view: &View, sessions: &LocalSessions) -> Result<bool> {
    let last = Roster::last_known(session.repo, &view.settings)?.last_heartbeat(&session.me.holder);
    let is_old = |last: Time| (view.now - last).seconds() * 3 >= view.settings.claims.offline_after.seconds() * 2;
    Ok(sessions.failure.is_none() && last.is_none_or(is_old))
}

/// Only a holder that has sent a heartbeat loses its claims by silence, and a session sends none while it is idle.
pub fn follow_claim(session: &Session) -> Result<()> {
    session.with_clone_lock(|| {
        let mut sessions = LocalSessions::read(session.repo)?;
        let is_kept = |each: &&Member| each.holder == session.me.holder && each.kept_since.is_some();
        let Some(known) = sessions.members.iter().find(is_kept).cloned() else { return Ok(()) };
        let view = View::last_known(session.repo)?;
        if view.now < known.at + view.settings.claims.offline_after && is_overdue(session, &view, &sessions)? {
            let member = Member { kept_since: known.kept_since, ..member(session, &view)? };
            // `sessions` keeps a failure, and the session's next round tells of it.
            publish_sessions(session, &view, &mut sessions, &member).ok();
        }
        Ok(())
    })
}

/// Signs `by` in and gives it the clone's turn, to publish in one push what the remote has yet to hear of any member.
pub fn publish_sessions(session: &Session, view: &View, sessions: &mut LocalSessions, by: &Member) -> Result<()> {
    sessions.sign_in(by.clone(), view.settings.claims.offline_after);
    let roster = Roster::last_known(session.repo, &view.settings)?;
    let mut changed = Vec::new();
    for Member { holder, checkout, at, dirty, .. } in sessions.members.iter().cloned() {
        let Some(dirty) = dirty else { continue };
        let mut presence = roster.of(holder, checkout);
        if (presence.heartbeat, &presence.dirty) != (Some(at), &dirty) {
            (presence.heartbeat, presence.dirty) = (Some(at), dirty);
            changed.push(presence);
        }
    }
    let published = publish(session, view, &changed);
    sessions.failure = published.as_ref().err().map(|error| error.message.clone());
    sessions.give_turn_to(by);
    sessions.write(session.repo)?;
    published
}

/// Takes this holder's heartbeat and dirty paths back, unless they have lapsed. Its refusals stay.
pub fn sign_off(session: &Session) -> Result<()> {
    session.with_clone_lock(|| {
        let (view, checkout) = (View::last_known(session.repo)?, identity::checkout(session.repo)?);
        let mut sessions = LocalSessions::read(session.repo)?;
        sessions.sign_out(&session.me.holder, &checkout);
        sessions.write(session.repo)?;
        let roster = Roster::last_known(session.repo, &view.settings)?;
        let mut own = roster.of(session.me.holder.clone(), checkout);
        let was_online = roster.is_online(&own, view.now);
        (own.heartbeat, own.dirty) = (None, Vec::new());
        if was_online { publish(session, &view, &[own]) } else { Ok(()) }
    })
}

/// Journals are left out: everyone appends to them, and they merge by themselves.
pub fn dirty_paths(session: &Session, settings: &Settings) -> Result<Vec<Utf8PathBuf>> {
    let mut paths = if session.repo.is_bare() { Vec::new() } else { session.repo.dirty_paths()? };
    paths.retain(|path| !settings.is_append_only(path) && !any_covers(&settings.journal.exclude, path));
    Ok(paths)
}

/// The refusal is the answer whether or not it can be logged.
pub fn log_refusal(session: &Session, wanted: &str, error: &Error) {
    let [wanted, message] = [wanted, &error.message].map(|text| format!("{text:.1000}"));
    let logged = session.with_clone_lock(|| {
        let (repo, view, holder) = (session.repo, View::last_known(session.repo)?, session.me.holder.clone());
        let mut own = Roster::last_known(repo, &view.settings)?.of(holder.clone(), identity::checkout(repo)?);
        own.refusals.push(Refusal { at: view.now, holder, wanted, held_by: error.holder.clone(), message });
        own.refusals.drain(..own.refusals.len().saturating_sub(MOST_REFUSALS));
        publish(session, &view, &[own])
    });
    if let Err(why) = logged {
        let why = why.message.lines().next().unwrap_or_default().trim_end_matches(':');
        session.note(format!("this refusal is not in the shared log: {why}"));
    }
}

fn publish(session: &Session, view: &View, changed: &[Presence]) -> Result<()> {
    let refs =
        changed.iter().map(|each| each.write(session.repo, session.signature(view))).collect::<Result<Vec<_>>>()?;
    if refs.is_empty() { view.check_remote(session.repo) } else { push(session, view, &refs) }
}

/// Replaces these refs below `refs/presence/backlock/` in one push, which also deletes those of sessions that are over.
pub fn push(session: &Session, view: &View, refs: &[(String, Id)]) -> Result<()> {
    view.check_remote(session.repo)?;
    let mut outdated = Roster::last_known(session.repo, &view.settings)?.outdated(&view.ledger.claims()?.all, view.now);
    for (at, outbox) in Outbox::last_known(session.repo, &view.settings)? {
        outdated.extend(outbox.messages.iter().all(|message| !mail::is_live(message.at, view.now)).then_some(at));
    }
    outdated.retain(|each| refs.iter().all(|(name, _)| *name != each.name));
    outdated.truncate(MOST_DELETIONS);
    if refs.is_empty() && outdated.is_empty() {
        return Ok(());
    }
    let Some(remote) = &view.remote else {
        let replaced = refs.iter().map(|(name, commit)| (name.clone(), Some(*commit)));
        let edits: Vec<_> = replaced.chain(outdated.into_iter().map(|each| (each.name, None))).collect();
        return session.repo.overwrite_refs(&edits);
    };
    let copies = &presence::refspec(session.repo, &view.settings);
    let push = |outdated| session.push(remote, &Push::Overwrite { refs, outdated, copies });
    let failure = match push(&outdated)? {
        // Someone else may have deleted the outdated ones first, or the remote may forbid deletions.
        Some(_) if !outdated.is_empty() && !refs.is_empty() => push(&[])?,
        failure => failure,
    };
    failure.map_or(Ok(()), |failure| {
        Err(Error::new(Kind::Denied, format!("the push below {REFS} failed:\n{}", failure.words))
            .hint("Heartbeats and messages need the right to push those refs. Locks and claims work without it."))
    })
}
