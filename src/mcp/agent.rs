//! The sessions of one connection: an agent's own, and those of its subagents.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use camino::Utf8Path;

use super::renewer::Renewer;
use super::workplace::{self, Workplace};
use crate::commands::{self, Aside, Freshness, Session};
use crate::git::Repo;
use crate::reports::{self, Listing};
use crate::store::identity::sessions::{self, Arrival, Running, ServerId};
use crate::store::identity::{self, Identity};
use crate::system::clock;
use crate::values::{Error, Holder, Result};

pub struct Agent {
    pub server: ServerId,
    given: Option<Identity>,
    /// In the order in which they joined.
    members: Mutex<Vec<Arc<Member>>>,
}

/// One session.
pub struct Member {
    pub id: String,
    pub holder: Holder,
    has_skipped_join: bool,
    state: Mutex<State>,
    _running: Running,
}

pub struct State {
    workplace: Workplace,
    renewer: Option<Renewer>,
    /// What its claims are for, unless they say otherwise.
    pub intent: Option<String>,
    /// What has come up since its last result.
    pub news: Vec<Aside>,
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

    /// Never kept while the network is used.
    pub fn members(&self) -> MutexGuard<'_, Vec<Arc<Member>>> {
        self.members.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The repository in this folder, and who the command line would be there.
    pub fn visit(&self, folder: &Utf8Path) -> Result<(Repo, Identity)> {
        let repo = workplace::open(folder)?;
        let me = self.given.clone().map_or_else(|| Identity::of(&repo, None), Ok)?;
        Ok((repo, me))
    }

    /// Starts a session in `folder`. One that is still at work goes back to the worktree where it left off.
    pub fn admit(&self, folder: &Utf8Path, entry: JoinBy) -> Result<Arc<Member>> {
        let (repo, visitor) = self.visit(folder)?;
        let (locking, claiming) = holders(&Session::new(&repo, visitor, &|_| {}));
        let holding = [locking.as_slice(), &claiming].concat();
        let arrival = Arrival { server: self.server, given: self.given.as_ref(), holding: &holding };
        let running = match entry {
            JoinBy::Name(name) | JoinBy::Client(name) => arrival.join(&repo, name)?,
            JoinBy::Id(id) => arrival.resume(&repo, id)?,
        };
        let (id, holder) = (running.record.id.clone(), running.record.holder.clone());
        let has_lock = locking.contains(&holder);
        let goes_back = has_lock || matches!(entry, JoinBy::Id(_));
        let left_off = worktree_of(&repo, &running.record.folder)
            .ok()
            .filter(|left| goes_back && left.git_dir() != repo.git_dir());
        let workplace = Workplace::new(holder.clone(), &repo);
        let state = Mutex::new(State { workplace, renewer: None, intent: None, news: Vec::new() });
        let has_skipped_join = matches!(entry, JoinBy::Client(_));
        let member = Arc::new(Member { id, holder, has_skipped_join, state, _running: running });
        let mut members = self.members();
        // An agent may learn of its server's restart only by being refused its own lock. It is then the first again.
        let has_stand_in = members.first().is_some_and(|one| one.has_skipped_join && !holding.contains(&one.holder));
        let place = if has_lock && has_stand_in { 0 } else { members.len() };
        members.insert(place, member.clone());
        drop(members);
        let settled = member.settle(left_off.as_ref().unwrap_or(&repo));
        settled.inspect_err(|_| self.members().retain(|each| each.id != member.id))?;
        Ok(member)
    }

    /// Ends every session. Nothing is renewed once this returns.
    pub fn stop(&self) {
        let members = std::mem::take(&mut *self.members());
        members.into_iter().filter_map(|member| member.state().renewer.take()).for_each(Renewer::stop);
    }
}

impl Member {
    /// Never kept while the network is used.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn workplace(&self) -> Workplace {
        self.state().workplace.clone()
    }

    /// Has the session work in another folder of its clone from now on.
    pub fn relocate(self: &Arc<Self>, folder: &Utf8Path) -> Result<()> {
        let repo = self.workplace().act(|session| worktree_of(session.repo, folder))?;
        if repo.start() == self.workplace().folder { Ok(()) } else { self.settle(&repo) }
    }

    fn settle(self: &Arc<Self>, repo: &Repo) -> Result<()> {
        let (former, now) = (self.workplace(), clock::now()?);
        identity::remember(repo, &self.holder)?;
        sessions::note_move(repo, &self.id)?;
        self.state().workplace.folder = repo.start().to_owned();
        let former_renewer = self.state().renewer.take();
        if let Some(renewer) = former_renewer {
            renewer.stop();
            // The former checkout's heartbeat also lapses by itself.
            former.act(commands::sign_off).ok();
        }
        let member = self.clone();
        let warn = move |text: &str| member.state().news.push(Aside::Warning(text.into()));
        let renewer = Renewer::start(self.workplace(), now, warn);
        self.state().renewer = Some(renewer);
        Ok(())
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
