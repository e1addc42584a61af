//! The sessions of one connection: an agent's own, and those of its subagents.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};

use camino::Utf8Path;

use super::renewer::Renewer;
use super::workplace::{self, Workplace};
use crate::commands::{self, Aside, Freshness, Session};
use crate::git::Repo;
use crate::reports;
use crate::reports::Listing;
use crate::store::identity::sessions::{self, Arrival, Running, ServerId};
use crate::store::identity::{self, Identity, Source};
use crate::system::clock;
use crate::values::{Error, Holder, Result};

pub struct Agent {
    pub server: ServerId,
    given: Option<Identity>,
    /// In the order in which they joined. Never locked while the network is used.
    members: Mutex<Vec<Member>>,
}

struct Member {
    state: State,
    renewer: Option<Renewer>,
    news: (Sender<Aside>, Receiver<Aside>),
    has_skipped_join: bool,
    _running: Running,
}

/// A session as it is at one moment.
#[derive(Clone)]
pub struct State {
    pub id: String,
    pub workplace: Workplace,
    /// What its claims are for, unless they say otherwise.
    pub intent: Option<String>,
}

/// How a session is asked for.
#[derive(Clone, Copy)]
pub enum JoinBy<'a> {
    Name(&'a str),
    /// The client's name, for an agent that has skipped `join`.
    Client(&'a str),
    Id(&'a str),
}

impl Agent {
    pub fn new(given: Option<Identity>) -> Self {
        Agent { server: ServerId::of_this_process(), given, members: Mutex::default() }
    }

    fn members(&self) -> MutexGuard<'_, Vec<Member>> {
        self.members.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_member<T>(&self, id: &str, work: impl FnOnce(&mut Member) -> T) -> Option<T> {
        self.members().iter_mut().find(|member| member.state.id == id).map(work)
    }

    pub fn sessions(&self) -> Vec<State> {
        self.members().iter().map(|member| member.state.clone()).collect()
    }

    /// Who the command line would be in this folder.
    pub fn visitor(&self, folder: &Utf8Path) -> Result<Workplace> {
        let repo = workplace::open(folder)?;
        Ok(Workplace::new(self.given.clone().map_or_else(|| Identity::of(&repo, None), Ok)?, &repo))
    }

    /// Starts a session in `folder`. One that is still at work goes back to the worktree where it left off.
    pub fn admit(&self, folder: &Utf8Path, entry: JoinBy) -> Result<State> {
        let repo = workplace::open(folder)?;
        let (locking, claiming) = self.visitor(folder)?.act(&|_| {}, |session| Ok(holders(&session)))?;
        let holding = [locking.as_slice(), &claiming].concat();
        let arrival = Arrival { server: self.server, given: self.given.as_ref(), holding: &holding };
        let running = match entry {
            JoinBy::Name(name) | JoinBy::Client(name) => arrival.join(&repo, name)?,
            JoinBy::Id(id) => arrival.resume(&repo, id)?,
        };
        let record = running.record.clone();
        let workplace = Workplace::new(Identity { holder: record.holder.clone(), source: Source::Session }, &repo);
        let goes_back = matches!(entry, JoinBy::Id(_)) || locking.contains(&record.holder);
        let left_off =
            worktree_of(&repo, &record.folder).ok().filter(|other| goes_back && other.git_dir() != repo.git_dir());
        let state = State { id: record.id, workplace, intent: None };
        let has_skipped_join = matches!(entry, JoinBy::Client(_));
        let mut members = self.members();
        // An agent may learn of its server's restart only by being refused its own lock. It is then the first again.
        let is_stand_in =
            |first: &Member| first.has_skipped_join && !holding.contains(&first.state.workplace.me.holder);
        let is_back = locking.contains(&record.holder) && members.first().is_some_and(is_stand_in);
        let place = if is_back { 0 } else { members.len() };
        let member =
            Member { state: state.clone(), renewer: None, news: channel(), has_skipped_join, _running: running };
        members.insert(place, member);
        drop(members);
        self.settle(&state, left_off.as_ref().unwrap_or(&repo))
            .inspect_err(|_| self.members().retain(|member| member.state.id != state.id))
    }

    /// Has the session work in another folder of its clone from now on.
    pub fn relocate(&self, state: &State, folder: &Utf8Path) -> Result<State> {
        let repo = state.workplace.act(&|_| {}, |session| worktree_of(session.repo, folder))?;
        if repo.start() == state.workplace.folder { Ok(state.clone()) } else { self.settle(state, &repo) }
    }

    fn settle(&self, former: &State, repo: &Repo) -> Result<State> {
        let (id, now) = (&former.id, clock::now()?);
        let workplace = Workplace { folder: repo.start().to_owned(), ..former.workplace.clone() };
        identity::remember(repo, &workplace.me.holder)?;
        sessions::note_move(repo, id)?;
        let moved = self.with_member(id, |member| {
            member.state.workplace = workplace.clone();
            (member.state.clone(), member.renewer.take(), member.news.0.clone())
        });
        let (state, renewer, news) = moved.ok_or_else(|| Error::input("the server is stopping"))?;
        if let Some(renewer) = renewer {
            renewer.stop();
            // The former checkout's heartbeat also lapses by itself.
            former.workplace.act(&|_| {}, |session| commands::sign_off(&session)).ok();
        }
        let renewer = Renewer::start(workplace, now, news);
        self.with_member(id, |member| member.renewer = Some(renewer));
        Ok(state)
    }

    pub fn set_intent(&self, id: &str, intent: String) {
        self.with_member(id, |member| member.state.intent = Some(intent));
    }

    /// Keeps these for the session's next result.
    pub fn keep(&self, id: &str, asides: Vec<Aside>) {
        // The member has the other end.
        self.with_member(id, |member| asides.into_iter().for_each(|aside| member.news.0.send(aside).unwrap_or(())));
    }

    /// What has come up for the session since its last result.
    pub fn news(&self, id: &str) -> Vec<Aside> {
        self.with_member(id, |member| member.news.1.try_iter().collect()).unwrap_or_default()
    }

    /// Ends every session. Nothing is renewed once this returns.
    pub fn stop(&self) {
        let members = std::mem::take(&mut *self.members());
        members.into_iter().filter_map(|member| member.renewer).for_each(Renewer::stop);
    }
}

/// Who has a lock and who has a claim, going by the last fetch. What keeps that from being read, the tool will report.
fn holders(session: &Session) -> (Vec<Holder>, Vec<Holder>) {
    let Ok(seen) = reports::status(session, Listing::Locked, Freshness::Offline) else { return Default::default() };
    let locking = seen.items.into_iter().filter_map(|item| Some(item.lock?.holder));
    (locking.collect(), seen.claims.into_iter().map(|claim| claim.holder).collect())
}

fn worktree_of(clone: &Repo, folder: &Utf8Path) -> Result<Repo> {
    let repo = workplace::open(folder)?;
    if repo.common_dir() != clone.common_dir() {
        return Err(Error::usage(format!("{folder} is in another clone than this session"))
            .hint("Call `join` with that `cwd`, for a session there."));
    }
    Ok(repo)
}
