//! The turn to land on a branch: a lease in the ledger. It saves landers from testing the same work. Safety does not rest
//! on it, since a push of the base succeeds only on top of the commit that was tested with it.

use std::fs::File;
use std::time::Instant;

use crate::commands::{Reads, Session, write};
use crate::observe::View;
use crate::store::identity;
use crate::store::ledger::Update;
use crate::system::files;
use crate::values::message::Message;
use crate::values::{Holder, Lock, Result, Span};

const LEASE: Span = Span::from_seconds(90);

/// Another's lease, and since when it has stood unchanged. That ends one whose clock was ahead.
pub type Watched = Option<(Lock, Instant)>;

pub struct Turn<'a> {
    session: &'a Session<'a>,
    base: String,
    /// The same for each lander of this checkout, so that one takes up a killed one's turn at once.
    holder: Holder,
    renewed: Instant,
    /// The clone has one scratch worktree.
    _scratch: File,
}

impl<'a> Turn<'a> {
    /// The turn, or else who has it, unless that is another process in this clone.
    pub fn take(session: &'a Session<'a>, watched: &mut Watched) -> Result<Result<Self, Option<Holder>>> {
        let repo = session.repo;
        let Some(_scratch) = files::try_lock(&repo.common_dir().join("backlock/landing.lock"))? else {
            return Ok(Err(None));
        };
        let base = View::last_known(repo)?.pushed_trunk()?.branch.clone();
        let holder = session.me.offspring(&[&identity::checkout(repo)?])?;
        let turn = Turn { session, base, holder, renewed: Instant::now(), _scratch };
        Ok(turn.lease(watched, Reads::Backlog)?.map_or(Ok(turn), |rival| Err(Some(rival))))
    }

    /// Renews the lease once a third of it has gone. A lander that fails at that goes on without it.
    pub fn keep(&mut self) {
        if self.renewed.elapsed() > LEASE.duration() / 3 {
            self.lease(&mut None, Reads::LockRefAlone).ok();
            self.renewed = Instant::now();
        }
    }

    fn lease(&self, watched: &mut Watched, reads: Reads) -> Result<Option<Holder>> {
        write::publish(self.session, reads, |view| {
            let rival = view.ledger.turn(&self.base)?.filter(|old| old.holder != self.holder && old.is_live(view.now));
            if let Some(rival) = rival {
                watched.take_if(|(old, _)| *old != rival);
                if watched.get_or_insert((rival.clone(), Instant::now())).1.elapsed() <= LEASE.duration() {
                    return Ok((None, Some(rival.holder)));
                }
            }
            let lease = Lock { holder: self.holder.clone(), expires: view.now + LEASE };
            let update = Update { turn: Some((self.base.clone(), Some(lease))), ..Update::default() };
            let message = Message::about(format!("give {} the turn to land on {}", self.holder, self.base));
            Ok((Some(write::propose(self.session, view, &update, message)?), None))
        })
    }

    /// Gives the turn up, in one commit with what has come of it.
    pub fn end(self, results: impl Fn(&View) -> Result<Update>) -> Result<()> {
        write::publish(self.session, Reads::LockRefAlone, |view| {
            let is_own = view.ledger.turn(&self.base)?.is_some_and(|lease| lease.holder == self.holder);
            let update = Update { turn: is_own.then(|| (self.base.clone(), None)), ..results(view)? };
            let message = Message::about(format!("end the turn of {} to land on {}", self.holder, self.base));
            Ok((Some(write::propose(self.session, view, &update, message)?), ()))
        })
    }
}
