//! The locks that were lately taken from a holder, by an override or after they had expired.

use super::holds::ending_in;
use super::row::told;
use super::trunk::recent_events;
use super::{Board, Row};
use crate::error::{Error, Kind, Result};
use crate::ledger::Ending;
use crate::lock::{Holder, Time};

pub struct Loss {
    pub at: Time,
    pub error: Error,
}

impl Board<'_> {
    /// Those of the last `max-ttl`, as the refusals that a refresh would get.
    pub fn losses(&self, holder: &Holder) -> Result<Vec<(&Row, Loss)>> {
        let now = self.view.now;
        let is_recent = |at: Time| now - at <= self.view.settings.max_ttl;
        let recent =
            self.base.map(|base| recent_events(&self.history, &self.naming, base, now, &format!(" {holder}@")));
        let mut on_trunk = recent.transpose()?.unwrap_or_default();
        on_trunk.retain(|event| event.before.iter().chain(&event.after).any(|lock| lock.holder == *holder));
        let mut losses = Vec::new();
        for row in self.rows().filter(|row| row.held_by(holder).is_none()) {
            let last_on_trunk = on_trunk
                .iter()
                .find(|event| event.id == row.id)
                .and_then(ending_in)
                .filter(|ending| ending.by != *holder);
            if let Some(ending) = row
                .loss_of(holder)
                .into_iter()
                .chain(&last_on_trunk)
                .max_by_key(|ending| ending.at)
                .filter(|ending| is_recent(ending.at))
            {
                losses.push((row, Loss { at: ending.at, error: refusal(row, ending, now) }));
            }
        }
        Ok(losses)
    }
}

fn refusal(row: &Row, ending: &Ending, now: Time) -> Error {
    let message = told(&row.id, ending);
    let error = match row.live(now).next() {
        Some(held) => {
            Error::held(&held.lock, format!("{message}. {} holds it until {}", held.lock.holder, held.lock.expires))
        }
        None => Error::new(Kind::NotHeld, message),
    };
    error.hint("Stop work on it, push what you have, and pick other work with `backlock next`.")
}
