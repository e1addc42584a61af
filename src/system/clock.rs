//! The one place that asks what time it is.

use crate::values::{Error, Result, Time};

pub const PIN_VARIABLE: &str = "BACKLOCK_NOW";

/// The system's time, unless `BACKLOCK_NOW` pins it.
pub fn now() -> Result<Time> {
    match std::env::var_os(PIN_VARIABLE).filter(|pinned| !pinned.is_empty()) {
        Some(pinned) => {
            pinned.to_string_lossy().trim().parse().map_err(|why| Error::usage(format!("{PIN_VARIABLE}: {why}")))
        }
        None => Ok(Time::from_seconds(chrono::Utc::now().timestamp())),
    }
}
