//! The locks that were lately taken from a holder, by an override, by a merge or a `Closes`, or after they had expired.

use super::snapshot::Snapshot;
use crate::model::ItemState;
use crate::model::holds::{End, How, Timeline};
use crate::values::{Error, Holder, Kind, Result, Time, short};

pub struct Loss {
    pub at: Time,
    pub error: Error,
    /// Whether a commit closed the item, which may well have been the holder's own.
    pub is_closing: bool,
}

impl Snapshot<'_> {
    /// Those of the last `max-ttl`, as the refusals that a refresh would get.
    pub fn losses(&self, holder: &Holder) -> Result<Vec<(&ItemState, Loss)>> {
        let now = self.view.now;
        let states: Vec<&ItemState> = self.items().filter(|state| state.held_by(holder).is_none()).collect();
        let timelines = self.with_recent_trunk(&states, &format!(" {holder}@"))?;
        let loss = |state: &ItemState, timeline: Timeline| {
            let closed = state.closed_locks.iter().rfind(|(lock, _)| lock.holder == *holder).map(|(_, closing)| {
                let message = format!(
                    "{holder}'s lock on {} ended at {}, when commit {} closed the item",
                    state.id,
                    closing.at,
                    short(closing.commit)
                );
                let hint =
                    format!("If work is left, take it up again: `backlock acquire {} --reopen`.", state.id.typed());
                Loss { at: closing.at, error: Error::new(Kind::NotHeld, message).hint(hint), is_closing: true }
            });
            let taken = timeline.last_end_for(holder).filter(|end| end.is_loss());
            let taken = taken.map(|end| Loss { at: end.at, error: refusal(state, end, now), is_closing: false });
            taken.or(closed).filter(|loss| now - loss.at <= self.view.settings.max_ttl)
        };
        Ok(states
            .into_iter()
            .zip(timelines)
            .filter_map(|(state, timeline)| Some((state, loss(state, timeline)?)))
            .collect())
    }
}

fn refusal(state: &ItemState, End { lock, at, by, how, .. }: &End, now: Time) -> Error {
    let what = match how {
        How::Override { reason } => format!("was overridden by {by} at {at}: {reason}"),
        How::Outraced => format!("was lost at {at} to {by}, who had acquired it first"),
        _ => format!("expired at {}, and {by} took it over at {at}", lock.expires),
    };
    let message = format!("{}'s lock on {} {what}", lock.holder, state.id);
    let error = match state.live(now).next() {
        Some(held) => {
            Error::held(&held.lock, format!("{message}. {} holds it until {}", held.lock.holder, held.lock.expires))
        }
        None => Error::new(Kind::NotHeld, message),
    };
    error.hint("Stop work on it, push what you have, and pick other work with `backlock next`.")
}
