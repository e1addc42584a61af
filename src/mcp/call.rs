//! One call of a tool: the session that it acts as, and what is to be said beside its answer.

use std::cell::RefCell;

use camino::{Utf8Path, Utf8PathBuf};
use rmcp::model::{self, CallToolResult, JsonObject};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OwnedMutexGuard;

use super::agent::{Agent, JoinBy, State};
use super::arguments::{self, said};
use super::reply::Reply;
use super::roots::Home;
use crate::commands::{self, Aside, Session};
use crate::store::identity::{Identity, remembered};
use crate::values::{Error, Result};

pub struct ToolSpec {
    pub name: &'static str,
    /// Whether a call that names no session gets a new one, and not the first.
    pub starts_session: bool,
    pub describe: fn() -> model::Tool,
    pub call: fn(&mut Call, JsonObject) -> Result<Value>,
}

pub struct Call<'a> {
    agent: &'a Agent,
    /// What the client program calls itself.
    client: Option<String>,
    is_cancelled: &'a dyn Fn() -> bool,
    turn: Option<OwnedMutexGuard<Home>>,
    /// Where a session starts.
    folder: Utf8PathBuf,
    /// `None` until some session has joined.
    session: Option<State>,
    /// Whether the call said which session it is.
    is_named: bool,
    asides: RefCell<Vec<Aside>>,
    /// How many entries each list may have, in place of as many as fit.
    pub limit: Option<usize>,
}

/// The arguments that every tool takes.
#[derive(Deserialize)]
struct Common {
    #[serde(default)]
    session: String,
    #[serde(default)]
    cwd: String,
}

impl<'a> Call<'a> {
    pub fn new(
        agent: &'a Agent,
        client: Option<String>,
        is_cancelled: &'a dyn Fn() -> bool,
        turn: OwnedMutexGuard<Home>,
    ) -> Self {
        let (folder, turn, asides) = (turn.folder().to_owned(), Some(turn), RefCell::default());
        Call { agent, client, is_cancelled, turn, folder, session: None, is_named: false, asides, limit: None }
    }

    pub fn make(mut self, tool: &ToolSpec, arguments: JsonObject) -> CallToolResult {
        let answer = self.answer(tool, arguments);
        let mut reply = Reply { answer, asides: self.asides.take(), inbox: None, limit: self.limit };
        match &self.session {
            // Nobody reads the result of a cancelled call, so the news waits for the next.
            Some(state) if (self.is_cancelled)() => self.agent.keep(&state.id, std::mem::take(&mut reply.asides)),
            Some(state) => {
                reply.asides.splice(..0, self.agent.news(&state.id));
                // What cannot be read now stays unread.
                reply.inbox = state.workplace.act(&|_| {}, |session| commands::receive(&session)).ok();
            }
            None => {}
        }
        reply.into()
    }

    fn answer(&mut self, tool: &ToolSpec, mut arguments: JsonObject) -> Result<Value> {
        let common = ["session", "cwd"].into_iter().filter_map(|name| arguments.remove_entry(name)).collect();
        let Common { session, cwd } = arguments::read(tool.name, common)?;
        let (id, cwd) = (said(session), said(cwd).map(|cwd| self.folder.join(cwd)));
        self.is_named = id.is_some();
        self.folder = cwd.clone().unwrap_or(self.folder.clone());
        let mut sessions = self.agent.sessions().into_iter();
        self.session = match id {
            Some(id) => Some(match sessions.find(|state| state.id == id) {
                Some(state) => state,
                None => self.admit(JoinBy::Id(&id))?,
            }),
            None if tool.starts_session => None,
            None => sessions.next(),
        };
        if let (Some(cwd), Some(_)) = (cwd, &self.session) {
            self.move_to(&cwd)?;
        }
        (tool.call)(self, arguments)
    }

    fn admit(&self, entry: JoinBy) -> Result<State> {
        let state = self.agent.admit(&self.folder, entry)?;
        if !same_file::is_same_file(&state.workplace.folder, &self.folder).unwrap_or(false) {
            self.tell(Aside::Note(format!("this session is back at work in {}; edit there", state.workplace.folder)));
        }
        Ok(state)
    }

    /// The call's session. If it has none, one joins under `name`, or else under the client's.
    pub fn join(&mut self, name: Option<&str>) -> Result<State> {
        if let Some(state) = &self.session {
            return Ok(state.clone());
        }
        let state = self.admit(name.map_or(JoinBy::Client(self.client.as_deref().unwrap_or("agent")), JoinBy::Name))?;
        if let Some(first) = self.agent.sessions().first().filter(|first| first.id != state.id) {
            let first = &first.workplace.me.holder;
            self.tell(Aside::Note(format!("pass this `session` in every call; one without it acts as {first}")));
        }
        self.is_named = true;
        Ok(self.session.insert(state).clone())
    }

    pub fn has_joined(&self) -> bool {
        self.session.is_some()
    }

    pub fn intent(&self) -> Option<String> {
        self.session.as_ref()?.intent.clone()
    }

    pub fn set_intent(&mut self, intent: String) {
        if let Some(state) = &mut self.session {
            self.agent.set_intent(&state.id, intent.clone());
            state.intent = Some(intent);
        }
    }

    pub fn move_to(&mut self, folder: &Utf8Path) -> Result<()> {
        let state = self.join(None)?;
        self.session = Some(self.agent.relocate(&state, folder)?);
        Ok(())
    }

    /// Work that holds nothing. Before `join` it is done as the command line would do it here.
    pub fn look<T>(&self, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let workplace = match &self.session {
            Some(state) => state.workplace.clone(),
            None => self.agent.visitor(&self.folder)?,
        };
        workplace.act(&|aside| self.tell(aside.clone()), |session| work(&session.until(self.is_cancelled)))
    }

    /// Work under the session's holder.
    pub fn act<T>(&mut self, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        self.identify()?;
        self.look(work)
    }

    /// As [`Call::act`], on what the agent believes that it holds. It may have taken that with the command line.
    pub fn act_on_own<T>(&mut self, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        self.act(|session| work(session).map_err(|error| with_command_line_hint(session, error)))
    }

    /// Lets later calls go ahead of one that may wait, since one of them may free what it waits for.
    pub fn step_aside(&mut self) -> Result<()> {
        self.identify()?;
        self.turn = None;
        Ok(())
    }

    /// Joins an agent that has skipped `join`, and says who acts wherever the agent may not know.
    fn identify(&mut self) -> Result<()> {
        let (had_joined, was_named) = (self.has_joined(), self.is_named);
        let holder = self.join(None)?.workplace.me.holder;
        if !had_joined {
            self.tell(Aside::Note(format!("this session has joined as {holder}")));
        } else if !was_named && self.agent.sessions().len() > 1 {
            self.tell(Aside::Note(format!("no `session` was given, so this call acted as the first, {holder}")));
        }
        Ok(())
    }

    pub fn tell(&self, aside: Aside) {
        self.asides.borrow_mut().push(aside);
    }
}

fn with_command_line_hint(session: &Session, error: Error) -> Error {
    match Identity::of(session.repo, None) {
        Ok(Identity { holder, .. }) if error.holder.as_ref() == Some(&holder) => error.hint(format!(
            "{holder} is this worktree's name on the command line. If you took it there, or it was taken for you, \
                 use the command line for it. Otherwise leave it."
        )),
        _ if error.holder.as_ref().is_some_and(|holder| remembered(session.repo).is_ok_and(|all| all.contains(holder))) => {
            error.hint("That holder has worked in this worktree. If it is you from before a restart, `join` under the same name. Otherwise leave it.")
        }
        _ => error,
    }
}
