//! The turn to land on a branch: a lease in the ledger. It saves landers from testing the same work. Safety does not rest
//! on it, since a push of the base succeeds only on top of the commit that was tested with it.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::commands::{Reads, Session, write};
use crate::observe::View;
use crate::store::identity;
use crate::store::ledger::Update;
use crate::values::message::Message;
use crate::values::{Holder, Lock, Result, Span};

const LEASE: Span = Span::from_seconds(90);

/// Another's lease, and since when it has stood unchanged. That ends one whose clock was ahead.
#[derive(Default)]
pub struct Watch(Mutex<Option<(Lock, Instant)>>);

pub struct Turn<'a> {
    session: &'a Session<'a>,
    base: &'a str,
    /// The same for each lander of this checkout, so that one takes up a killed one's turn at once.
    holder: Holder,
    renewed: Instant,
}

impl Watch {
    fn has_lapsed(&self, lease: &Lock) -> bool {
        let mut seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        seen.take_if(|(old, _)| old != lease);
        seen.get_or_insert((lease.clone(), Instant::now())).1.elapsed() > LEASE.duration()
    }
}

impl<'a> Turn<'a> {
    /// The turn, or else who has it.
    pub fn take(session: &'a Session<'a>, base: &'a str, watch: &Watch) -> Result<Result<Self, Holder>> {
        let holder = session.me.offspring(&[&identity::checkout(session.repo)?])?;
        let turn = Turn { session, base, holder, renewed: Instant::now() };
        Ok(turn.lease(watch, Reads::Backlog)?.map_or(Ok(turn), Err))
    }

    /// Renews the lease once a third of it has gone. A lander that fails at that goes on without it.
    pub fn keep(&mut self) {
        if self.renewed.elapsed() > LEASE.duration() / 3 {
            self.lease(&Watch::default(), Reads::LockRefAlone).ok();
            self.renewed = Instant::now();
        }
    }

    fn lease(&self, watch: &Watch, reads: Reads) -> Result<Option<Holder>> {
        write::publish(self.session, reads, |view| {
            let stands = |old: &Lock| old.holder != self.holder && old.is_live(view.now) && !watch.has_lapsed(old);
            if let Some(rival) = view.ledger.turn(self.base)?.filter(stands) {
                return Ok((None, Some(rival.holder)));
            }
            let lease = Lock { holder: self.holder.clone(), expires: view.now + LEASE };
            let update = Update { turn: Some((self.base.into(), Some(lease))), ..Update::default() };
            let message = Message::about(format!("give {} the turn to land on {}", self.holder, self.base));
            Ok((Some(write::propose(self.session, view, &update, message)?), None))
        })
    }

    /// Gives the turn up, in one commit with what has come of it.
    pub fn end(self, results: impl Fn(&View) -> Result<Update>) -> Result<()> {
        write::publish(self.session, Reads::LockRefAlone, |view| {
            let is_own = view.ledger.turn(self.base)?.is_some_and(|lease| lease.holder == self.holder);
            let update = Update { turn: is_own.then(|| (self.base.into(), None)), ..results(view)? };
            let message = Message::about(format!("end the turn of {} to land on {}", self.holder, self.base));
            Ok((Some(write::propose(self.session, view, &update, message)?), ()))
        })
    }
}
