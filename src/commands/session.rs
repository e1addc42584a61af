//! What every command works with: the repository, the holder, and whoever is to hear of notes and warnings.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::queue;
use crate::git::{Push, PushFailure, Remote, Repo, Signature};
use crate::observe::history::{History, ParseCache, Watcher};
use crate::observe::{Scope, Snapshot, View};
use crate::store::identity::Identity;
use crate::store::settings::Settings;
use crate::values::Result;
use crate::values::text::count;

/// Something to tell the user at once, apart from the result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Aside {
    Note(String),
    Warning(String),
}

pub struct Session<'a> {
    pub repo: &'a Repo,
    pub me: Identity,
    listener: &'a dyn Fn(&Aside),
    told: RefCell<Vec<Aside>>,
    has_turn: Cell<bool>,
    cache: Rc<ParseCache>,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Session<'a> {
    pub fn new(repo: &'a Repo, me: Identity, listener: &'a dyn Fn(&Aside)) -> Self {
        let (told, has_turn, cache) = Default::default();
        Session { repo, me, listener, told, has_turn, cache, is_cancelled: &|| false }
    }

    /// Stops waiting for what someone else holds as soon as the caller no longer wants it.
    pub fn until(self, is_cancelled: &'a dyn Fn() -> bool) -> Self {
        Session { is_cancelled, ..self }
    }

    /// This session, as a different holder.
    pub fn acting_as(&self, me: Identity) -> Session<'a> {
        Session::new(self.repo, me, self.listener)
    }

    pub fn note(&self, text: impl Into<String>) {
        self.tell(Aside::Note(text.into()));
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.tell(Aside::Warning(text.into()));
    }

    /// For a step whose failure does not undo the command.
    pub fn warn_if_failed(&self, step: Result<()>) {
        step.unwrap_or_else(|error| self.warn(error.message));
    }

    /// A command may decide many times over, and says each thing once.
    fn tell(&self, aside: Aside) {
        if !self.told.borrow().contains(&aside) {
            (self.listener)(&aside);
            self.told.borrow_mut().push(aside);
        }
    }

    /// Does `work` while no other backlock in this clone fetches or writes.
    pub fn with_clone_lock<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.has_turn.get() || queue::is_inherited(self.repo) {
            return work();
        }
        let _turn = queue::take_turn(self.repo, || self.note("waiting for another backlock command in this clone"))?;
        self.has_turn.set(true);
        let result = work();
        self.has_turn.set(false);
        result
    }

    pub fn with_remote<T>(&self, name: &str, work: impl FnOnce(&Remote) -> Result<T>) -> Result<T> {
        work(&Remote { repo: self.repo, name, waiting: &|what| self.note(format!("waiting for {what}")) })
    }

    pub fn push(&self, remote: &str, push: &Push) -> Result<Option<PushFailure>> {
        self.with_remote(remote, |remote| remote.push(push))
    }

    pub fn signature(&self, view: &View) -> Signature {
        self.repo.signature(self.me.holder.as_str(), view.now)
    }

    pub fn history<'s>(&'s self, settings: &'s Settings) -> History<'s> {
        let mut history = History::with_cache(self.repo, settings, Rc::clone(&self.cache)).remembering("history");
        history.watcher = Some(self);
        history
    }

    /// The snapshot, with a warning for each backlog file that cannot be read.
    pub fn snapshot<'s>(&'s self, view: &'s View<'s>, scope: Scope) -> Result<Snapshot<'s>> {
        let snapshot = Snapshot::load(self.history(&view.settings), view, scope)?;
        snapshot.faults().into_iter().for_each(|fault| self.warn(fault));
        Ok(snapshot)
    }
}

impl Watcher for Session<'_> {
    fn still_reading(&self, what: &str, read: usize) {
        let read = count(read, what);
        self.note(format!("reading the project's history: {read} so far. Later commands will be quick."));
    }
}
