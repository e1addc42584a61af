//! One holder's dealings with one repository, and the view of the remote that each decision is made on.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::queue::{self, Turn};
use crate::config::{Protocol, Settings, check_team_remote};
use crate::error::{Error, Kind, Result};
use crate::git::{Id, Remote, Repo, Signature, Trunk, short};
use crate::history::{History, Shelf};
use crate::identity::Identity;
use crate::ledger::{self, Ledger};
use crate::lock::{Holder, Lock, Span, Time};
use crate::{clock, presence};

/// Something to tell the user at once, apart from the result.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    shelf: Rc<Shelf>,
    pub(super) is_cancelled: &'a dyn Fn() -> bool,
}

/// The settings, the trunk and the ledger at one moment.
pub struct View<'a> {
    pub settings: Settings,
    pub remote: Option<String>,
    pub trunk: Option<Trunk>,
    pub ledger: Ledger<'a>,
    pub now: Time,
}

/// Whether a command that only reads should ask the remote first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    Fetch,
    Offline,
}

/// What a decision will read once the fetch has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    Backlog,
    LedgerOnly,
}

impl View<'_> {
    pub fn is_shared(&self) -> bool {
        self.settings.protocol == Protocol::SharedRef
    }

    /// Fails unless the remote is known to be the team's.
    pub(super) fn check_remote(&self, repo: &Repo) -> Result<()> {
        self.remote.as_deref().map_or(Ok(()), |remote| check_team_remote(repo, remote))
    }

    /// A lock that lasts from now for `asked`, or else for `usual`.
    pub fn lock_for(&self, holder: &Holder, asked: Option<Span>, usual: Span) -> Result<Lock> {
        let (ttl, most) = (asked.unwrap_or(usual), self.settings.max_ttl);
        if ttl.seconds() <= 0 || ttl > most {
            return Err(Error::usage(format!("--ttl must be between 1s and {most}, this repository's max-ttl"))
                .hint("For longer work, run `backlock refresh` as you go."));
        }
        Ok(Lock { holder: holder.clone(), expires: (self.now + ttl).rounded_up() })
    }
}

impl<'a> Session<'a> {
    pub fn new(repo: &'a Repo, me: Identity, listener: &'a dyn Fn(&Aside)) -> Self {
        Session {
            repo,
            me,
            listener,
            told: RefCell::default(),
            has_turn: Cell::new(false),
            shelf: Rc::default(),
            is_cancelled: &|| false,
        }
    }

    /// Stops waiting for what someone else holds as soon as the caller no longer wants it.
    pub fn until(self, is_cancelled: &'a dyn Fn() -> bool) -> Self {
        Session { is_cancelled, ..self }
    }

    /// The same dealings under another name.
    pub(super) fn acting_as(&self, me: Identity) -> Session<'a> {
        Session::new(self.repo, me, self.listener)
    }

    pub(super) fn note(&self, text: impl Into<String>) {
        self.tell(Aside::Note(text.into()));
    }

    pub(super) fn warn(&self, text: impl Into<String>) {
        self.tell(Aside::Warning(text.into()));
    }

    /// A command may decide many times over, and says each thing once.
    fn tell(&self, aside: Aside) {
        if !self.told.borrow().contains(&aside) {
            (self.listener)(&aside);
            self.told.borrow_mut().push(aside);
        }
    }

    /// Does `work` while no other backlock in this clone fetches or writes.
    pub(super) fn with_clone_lock<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.has_turn.get() || queue::is_inherited(self.repo) {
            return work();
        }
        let _turn = Turn::take(self.repo, || self.note("waiting for another backlock command in this clone"))?;
        self.has_turn.set(true);
        let result = work();
        self.has_turn.set(false);
        result
    }

    pub(super) fn with_remote<T>(&self, name: &str, work: impl FnOnce(&Remote) -> Result<T>) -> Result<T> {
        work(&Remote { repo: self.repo, name, waiting: &|what| self.note(format!("waiting for {what}")) })
    }

    pub(super) fn signature(&self, view: &View) -> Signature {
        self.repo.signature(self.me.holder.as_str(), view.now)
    }

    /// What this clone last fetched.
    pub(super) fn last_known(&self) -> Result<View<'a>> {
        let settings = Settings::load(self.repo)?;
        let (remote, trunk) = (settings.find_remote(self.repo)?, settings.find_trunk(self.repo)?);
        Ok(View { ledger: Ledger::last_known(self.repo, &settings)?, settings, remote, trunk, now: clock::now()? })
    }

    pub(super) fn history<'s>(&'s self, settings: &'s Settings) -> History<'s> {
        History::with_shelf(self.repo, settings, Rc::clone(&self.shelf))
    }

    pub(super) fn fetch(&self, reads: Reads) -> Result<View<'a>> {
        self.with_clone_lock(|| {
            let before = Settings::load(self.repo)?;
            if let Some(remote) = before.find_remote(self.repo)? {
                self.fetch_with(&remote, &before, reads)?;
                // The fetched trunk may have moved everyone to another lock ref.
                let after = Settings::load(self.repo)?;
                if after.lock_ref != before.lock_ref {
                    self.fetch_with(&remote, &after, reads)?;
                }
            }
            let view = self.last_known()?;
            self.check_clock(&view)?;
            Ok(view)
        })
    }

    /// For a command that only reads: the last known state will do if the remote is away. Says whether it is fresh.
    pub(super) fn look(&self, freshness: Freshness) -> Result<(View<'a>, bool)> {
        let (view, is_fresh) = match (freshness == Freshness::Fetch).then(|| self.fetch(Reads::Backlog)) {
            Some(Err(error)) if error.kind == Kind::Unreachable => {
                self.warn(format!("the remote is unreachable, so this is the last known state; {}", error.message));
                (self.last_known()?, false)
            }
            Some(fetched) => (fetched?, true),
            None => (self.last_known()?, false),
        };
        if let Err(error) = view.check_remote(self.repo) {
            self.warn(format!("{error}. {}", error.hint.as_deref().unwrap_or_default()));
        }
        Ok((view, is_fresh))
    }

    fn fetch_with(&self, remote: &str, settings: &Settings, reads: Reads) -> Result<()> {
        let name = settings.lock_ref.as_str();
        let copy = ledger::local_name(self.repo, settings, name);
        let before = self.repo.resolve(&copy)?;
        // As a glob, the lock ref's refspec does not fail while there is no such ref.
        let refspecs = [format!("+{name}*:{copy}*"), self.presence_refspec(settings)];
        let trunk = settings.find_trunk(self.repo)?;
        let branches = trunk.iter().map(|trunk| trunk.branch.clone()).chain(self.repo.current_branch()?);
        let mut needed: Vec<String> = branches.map(|branch| format!("refs/heads/{branch}")).collect();
        needed.extend([name, presence::REFS].map(str::to_owned));
        // The trunk's backlog seldom changes, so it is read during the wait. A failure here shows again later.
        let trunk = trunk.filter(|_| reads == Reads::Backlog);
        let read_ahead =
            || drop(trunk.as_ref().map(|trunk| self.history(settings).sheets(self.repo.commit(trunk.tip)?.tree)));
        self.with_remote(remote, |remote| remote.fetch(&refspecs, &needed, &read_ahead))
            .map_err(|error| queue::with_ref_lock_hint(self.repo, error))?;
        self.check_forward(name, before, self.repo.resolve(&copy)?)
    }

    pub(super) fn presence_refspec(&self, settings: &Settings) -> String {
        format!("+{}*:{}*", presence::REFS, ledger::local_name(self.repo, settings, presence::REFS))
    }

    fn check_forward(&self, name: &str, before: Option<Id>, after: Option<Id>) -> Result<()> {
        let Some(before) = before else { return Ok(()) };
        let what = match after {
            Some(after) if self.repo.is_ancestor(before, after)? => return Ok(()),
            Some(after) => format!("was rewound on the remote, to {}", short(after)),
            None => "was rewound on the remote: it has been deleted".to_owned(),
        };
        self.warn(format!(
            "{name} {what}. Locks may have been dropped; `git log -p {}` shows what it held.",
            short(before)
        ));
        Ok(())
    }

    fn check_clock(&self, view: &View) -> Result<()> {
        let Some(tip) = view.ledger.tip else { return Ok(()) };
        let behind = self.repo.commit(tip)?.committed - view.now;
        if behind > Span::minutes(2) {
            self.warn(format!(
                "this machine's clock is {behind} behind the last commit on {}. If the clock is wrong, your locks expire early.",
                view.settings.lock_ref
            ));
        }
        Ok(())
    }
}
