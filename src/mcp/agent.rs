//! Who the session is, where it works, and what it has yet to be told.

use std::sync::mpsc::{Receiver, Sender, channel};

use camino::Utf8PathBuf;

use super::keeper::Keeper;
use crate::clock;
use crate::error::{Error, Kind, Result};
use crate::git::Repo;
use crate::identity::{self, Identity};
use crate::protocol::{self, Aside, Session};

/// A holder in a worktree. The repository is opened anew for each use, so no setting or ref is ever stale.
#[derive(Clone)]
pub struct Seat {
    pub me: Identity,
    /// A worktree that the session has made and moved to.
    worktree: Option<Utf8PathBuf>,
}

impl Seat {
    pub fn act<T>(&self, listener: &dyn Fn(&Aside), work: impl FnOnce(Session) -> Result<T>) -> Result<T> {
        let repo = match self.worktree.as_ref().filter(|folder| folder.exists()) {
            Some(folder) => Repo::open(folder)?,
            None => Repo::discover()?,
        };
        work(Session::new(&repo.unattended(), self.me.clone(), listener))
    }
}

pub struct Agent {
    given: Option<Identity>,
    member: Option<Member>,
    /// What its claims are for, unless they say otherwise.
    pub intent: Option<String>,
    news: (Sender<Aside>, Receiver<Aside>),
}

struct Member {
    seat: Seat,
    keeper: Keeper,
}

impl Agent {
    pub fn new(given: Option<Identity>) -> Self {
        Agent { given, member: None, intent: None, news: channel() }
    }

    /// Drops the claims. Item locks stay, since the work may be half done.
    pub fn leave(&mut self) -> Result<()> {
        let Some(Member { seat, keeper }) = self.member.take() else { return Ok(()) };
        keeper.stop();
        seat.act(&|_| {}, |session| {
            // If this fails, the last heartbeat must stay: it is the silence after it that frees the claims.
            protocol::unclaim(&session, &[])?;
            protocol::sign_off(&session).or_else(|error| if error.kind == Kind::Denied { Ok(()) } else { Err(error) })
        })
    }

    fn settle(&mut self, seat: Seat) -> Result<Seat> {
        let now = clock::now()?;
        seat.act(&|_| {}, |session| identity::remember(session.repo, &seat.me.holder))?;
        if let Some(former) = self.member.take() {
            former.keeper.stop();
            // The former checkout's heartbeat also lapses by itself.
            former.seat.act(&|_| {}, |session| protocol::sign_off(&session)).ok();
        }
        self.member =
            Some(Member { keeper: Keeper::start(seat.clone(), now, self.news.0.clone()), seat: seat.clone() });
        Ok(seat)
    }
}

/// One call of a tool.
pub struct Call<'a> {
    pub agent: &'a mut Agent,
    /// What the client program calls itself.
    client: Option<String>,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Call<'a> {
    pub fn new(agent: &'a mut Agent, client: Option<String>, is_cancelled: &'a dyn Fn() -> bool) -> Self {
        Call { agent, client, is_cancelled }
    }

    /// The first call fixes the holder for good, so that nothing is left behind under another name.
    pub fn join(&mut self, name: Option<&str>) -> Result<Seat> {
        if let Some(member) = &self.agent.member {
            return Ok(member.seat.clone());
        }
        let name = name.filter(|name| !name.trim().is_empty()).or(self.client.as_deref()).unwrap_or("agent");
        let me = Identity::for_session(name, self.agent.given.clone())?;
        self.agent.settle(Seat { me, worktree: None })
    }

    pub fn has_joined(&self) -> bool {
        self.agent.member.is_some()
    }

    pub fn move_to(&mut self, worktree: Utf8PathBuf) -> Result<()> {
        let seat = Seat { worktree: Some(worktree), ..self.join(None)? };
        self.agent.settle(seat).map(drop)
    }

    /// Work that holds nothing. Before `join` it is done as the command line would do it here.
    pub fn look<T>(&self, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let seat = match (&self.agent.member, &self.agent.given) {
            (Some(member), _) => member.seat.clone(),
            (None, Some(given)) => Seat { me: given.clone(), worktree: None },
            (None, None) => Seat { me: Identity::of(&Repo::discover()?, None)?, worktree: None },
        };
        seat.act(&|aside| self.tell(aside.clone()), |session| work(&session.until(self.is_cancelled)))
    }

    /// Work under the session's holder. An agent that has skipped `join` is joined under its client's name.
    pub fn act<T>(&mut self, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        if !self.has_joined() {
            let holder = self.join(None)?.me.holder;
            self.tell(Aside::Note(format!("this session has joined as {holder}")));
        }
        self.look(work)
    }

    /// As [`Call::act`], on what the agent believes that it holds. It may have taken that with the command line.
    pub fn act_on_own<T>(&mut self, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        self.act(|session| work(session).map_err(|error| with_command_line_hint(session, error)))
    }

    pub fn tell(&self, aside: Aside) {
        // The agent has the other end.
        self.agent.news.0.send(aside).ok();
    }

    /// All that has come up since the last result, in this call or between calls.
    pub fn news(&self) -> Vec<Aside> {
        self.agent.news.1.try_iter().collect()
    }
}

fn with_command_line_hint(session: &Session, error: Error) -> Error {
    match Identity::of(session.repo, None) {
        Ok(Identity { holder, .. }) if error.holder.as_ref() == Some(&holder) => error.hint(format!(
            "{holder} is this worktree's name on the command line. If you took it there, or it was taken for you, \
                 use the command line for it. Otherwise leave it."
        )),
        _ => error,
    }
}
