//! What a run is asked to do, and what its threads share.

use std::ffi::OsString;
use std::num::NonZeroU8;

use camino::{Utf8Path, Utf8PathBuf};

use super::report::Job;
use crate::commands::{Aside, Filter, Session};
use crate::git::Repo;
use crate::land::{Lander, News};
use crate::store::identity::Identity;
use crate::system::child::Program;
use crate::values::{Error, ItemId, Result, Span, Time};

pub struct Fleet {
    pub jobs: NonZeroU8,
    pub filter: Filter,
    pub command: Vec<OsString>,
    pub ttl: Option<Span>,
    pub timeout: Option<Span>,
    /// How long to go on trying once the agent itself seems to fail.
    pub wait: Option<Span>,
    pub attempts: NonZeroU8,
    pub lander: Option<Lander>,
}

pub enum Progress<'a> {
    Started {
        worker: u8,
        id: &'a ItemId,
        title: &'a str,
        worktree: &'a Utf8Path,
        log: &'a Utf8Path,
    },
    Ended(&'a Job),
    /// It has nothing to do until someone else has finished this.
    Waiting(&'a str),
    Landing(News<'a>),
    /// A turn at landing is over.
    LandingEnded,
    Warning(&'a str),
}

pub struct Shared<'a> {
    pub request: &'a Fleet,
    pub program: Program,
    pub ttl: Span,
    pub began: Time,
    pub base: Option<String>,
    /// The top of the checkout that the run was started in.
    pub clone: Utf8PathBuf,
    pub is_stopped: &'a (dyn Fn() -> bool + Sync),
    pub tell: &'a (dyn Fn(Progress) + Sync),
}

impl Shared<'_> {
    /// A session for one thread. Its notes are about steps that the user did not ask for, and are dropped.
    pub fn in_folder<T>(&self, folder: &Utf8Path, me: Identity, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let listener = |aside: &Aside| {
            if let Aside::Warning(text) = aside {
                (self.tell)(Progress::Warning(text));
            }
        };
        let repo = Repo::open(folder)?.on_base(self.base.as_deref());
        work(&Session::new(&repo, me, &listener).until(self.is_stopped))
    }

    pub fn lands(&self) -> bool {
        self.request.lander.is_some()
    }

    /// Nobody is there to type a command again, so an absent remote is waited for as long as a lock lasts.
    pub fn warn_of_absence(&self, session: &Session, error: &Error) {
        session.warn(format!("the remote is away, and is tried again for up to {}: {error}", self.ttl));
    }
}
