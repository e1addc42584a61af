//! Asking again until something comes free.

use std::time::{Duration, Instant};

use crate::commands::Session;
use crate::commands::claims::heartbeat;
use crate::values::{Kind, Result, Span};

/// Repeats `attempt` while someone else holds what it wants, for `patience` at most. A refusal that stands goes
/// into the refusal log.
pub fn retry_while_held<T>(
    session: &Session,
    wanted: &str,
    patience: Option<Span>,
    attempt: impl Fn() -> Result<T>,
) -> Result<T> {
    let (start, patience) = (Instant::now(), patience.unwrap_or_default());
    loop {
        let refusal = match attempt() {
            Err(error) if error.kind == Kind::Held => error,
            other => return other,
        };
        let waited = start.elapsed();
        let Some(left) = patience.duration().checked_sub(waited).filter(|left| !left.is_zero()) else {
            heartbeat::log_refusal(session, wanted, &refusal);
            return Err(refusal);
        };
        let holder = refusal.holder.as_ref().map(|holder| format!(", held by {holder}")).unwrap_or_default();
        let progress = match waited.as_secs() / 60 {
            0 => format!("up to {patience}"),
            minutes => format!("{minutes}m of {patience}"),
        };
        session.note(format!("waiting for {wanted}{holder} ({progress})"));
        let pause = (waited / 4).clamp(Duration::from_millis(400), Duration::from_secs(15));
        let next_try = Instant::now() + pause.mul_f64(0.5 + fastrand::f64() / 2.0).min(left);
        while let Some(rest) = next_try.checked_duration_since(Instant::now()) {
            std::thread::sleep(rest.min(Duration::from_millis(100)));
            if (session.is_cancelled)() {
                return Err(refusal);
            }
        }
    }
}
