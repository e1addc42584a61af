//! The locks that were lately taken from a holder, by an override, by a merge, or after they had expired.

use super::{Board, Row};
use crate::error::{Error, Kind, Result};
use crate::holds::{End, How, Timeline};
use crate::lock::{Holder, Time};

pub struct Loss {
    pub at: Time,
    pub error: Error,
}

impl Board<'_> {
    /// Those of the last `max-ttl`, as the refusals that a refresh would get.
    pub fn losses(&self, holder: &Holder) -> Result<Vec<(&Row, Loss)>> {
        let now = self.view.now;
        let rows: Vec<&Row> = self.rows().filter(|row| row.held_by(holder).is_none()).collect();
        let timelines = self.with_recent_trunk(&rows, &format!(" {holder}@"))?;
        let loss = |row: &Row, timeline: Timeline| {
            let end = timeline.last_end_for(holder).filter(|end| end.is_loss())?;
            (now - end.at <= self.view.settings.max_ttl).then(|| Loss { at: end.at, error: refusal(row, end, now) })
        };
        Ok(rows.into_iter().zip(timelines).filter_map(|(row, timeline)| Some((row, loss(row, timeline)?))).collect())
    }
}

fn refusal(row: &Row, End { lock, at, by, how, .. }: &End, now: Time) -> Error {
    let what = match how {
        How::Override { reason } => format!("was overridden by {by} at {at}: {reason}"),
        How::Outraced => format!("was lost at {at} to {by}, who had acquired it first"),
        _ => format!("expired at {}, and {by} took it over at {at}", lock.expires),
    };
    let message = format!("{}'s lock on {} {what}", lock.holder, row.id);
    let error = match row.live(now).next() {
        Some(held) => {
            Error::held(&held.lock, format!("{message}. {} holds it until {}", held.lock.holder, held.lock.expires))
        }
        None => Error::new(Kind::NotHeld, message),
    };
    error.hint("Stop work on it, push what you have, and pick other work with `backlock next`.")
}
