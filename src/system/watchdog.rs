//! Telling when a command has run for too long, or has hung.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Instant, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};

use crate::values::Span;

pub struct Watchdog {
    start: Instant,
    timeout: Option<Span>,
    /// How long these files and folders may all stay unchanged. It counts only with no timeout.
    silence: Option<(Span, Vec<Utf8PathBuf>)>,
    seen: Mutex<Seen>,
    reason: OnceLock<String>,
}

struct Seen {
    looked: Instant,
    changed: Instant,
    newest: Option<SystemTime>,
}

impl Watchdog {
    pub fn new(timeout: Option<Span>, silence: Option<(Span, Vec<Utf8PathBuf>)>) -> Self {
        let start = Instant::now();
        let seen = Mutex::new(Seen { looked: start, changed: start, newest: None });
        Watchdog { start, timeout, silence, seen, reason: OnceLock::new() }
    }

    /// Whether the command is to be ended.
    pub fn is_due(&self) -> bool {
        let reason = match (self.timeout, &self.silence) {
            (Some(most), _) if self.start.elapsed() > most.duration() => format!("ran for longer than {most}"),
            (None, Some((most, paths))) if self.is_silent(*most, paths) => {
                format!("wrote no output and changed no file for {most}")
            }
            _ => return false,
        };
        self.reason.set(reason).ok();
        true
    }

    /// Why it was ended, if it was.
    pub fn reason(&self) -> Option<&str> {
        self.reason.get().map(String::as_str)
    }

    /// A look reads every folder, so there are only eight in each span.
    fn is_silent(&self, most: Span, paths: &[Utf8PathBuf]) -> bool {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if seen.looked.elapsed() < most.duration() / 8 {
            return false;
        }
        let (newest, now) = (paths.iter().filter_map(|path| last_change(path)).max(), Instant::now());
        *seen = Seen { looked: now, changed: if newest == seen.newest { seen.changed } else { now }, newest };
        seen.changed.elapsed() >= most.duration()
    }
}

/// A date in the future, as an unpacked archive may have, would hide every change.
fn last_change(path: &Utf8Path) -> Option<SystemTime> {
    let found = path.symlink_metadata().ok()?;
    let below = found.is_dir().then(|| path.read_dir_utf8().ok()).flatten().into_iter().flatten().flatten();
    let own = found.modified().ok().filter(|time| time.elapsed().is_ok());
    below.filter_map(|entry| last_change(entry.path())).chain(own).max()
}
