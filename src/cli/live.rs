//! What a run shows while it goes on. A terminal gets one live line for each worker and one for the landing, below the
//! plain lines. A log gets the plain lines, and once a minute those too.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use derive_more::Display;

use super::output::{self, Lines};
use super::session::stop_signals;
use crate::fleet::last_lines;
use crate::values::{Result, Span};

/// Whose line it is. The workers come first.
#[derive(Clone, Copy, Display, PartialEq, Eq, PartialOrd, Ord)]
pub enum Row {
    #[display("[{_0}]")]
    Worker(u8),
    #[display("[land]")]
    Landing,
}

struct Activity {
    text: String,
    since: Instant,
    log: Option<Utf8PathBuf>,
}

#[derive(Default)]
struct Screen {
    rows: BTreeMap<Row, Activity>,
    /// How many live lines the terminal shows.
    drawn: usize,
}

pub struct Live {
    screen: Mutex<Screen>,
    is_terminal: bool,
    is_stopped: AtomicBool,
}

impl Live {
    /// Keeps the lines fresh, and listens for Ctrl-C, for as long as `work` lasts.
    pub fn during<T>(work: impl FnOnce(&Live) -> Result<T>) -> Result<T> {
        let is_terminal = std::io::stderr().is_terminal() && output::stdout_takes_codes();
        let live = &Live { screen: Mutex::default(), is_terminal, is_stopped: AtomicBool::new(false) };
        let (stop, (running, ended)) = (stop_signals()?, std::sync::mpsc::channel::<()>());
        std::thread::scope(|threads| {
            threads.spawn(move || {
                let (interval, mut shown) = (Duration::from_secs(if is_terminal { 1 } else { 60 }), Instant::now());
                while ended.recv_timeout(Duration::from_millis(50)) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                    live.is_stopped.fetch_or(stop.try_recv().is_ok(), Ordering::Relaxed);
                    if shown.elapsed() >= interval {
                        shown = Instant::now();
                        live.show(true, |_, _| {});
                    }
                }
                live.show(false, |rows, _| rows.clear());
            });
            let _running = running;
            work(live)
        })
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    pub fn say(&self, write: impl FnOnce(&mut Lines)) {
        self.show(false, |_, out| write(out));
    }

    /// Says whether that is news.
    pub fn begin(&self, row: Row, text: String, log: Option<Utf8PathBuf>) -> bool {
        let mut is_new = false;
        self.show(false, |rows, _| {
            is_new = rows.get(&row).is_none_or(|old| old.text != text);
            if is_new {
                rows.insert(row, Activity { text, since: Instant::now(), log });
            }
        });
        is_new
    }

    pub fn end(&self, row: Row) {
        self.show(false, |rows, _| drop(rows.remove(&row)));
    }

    fn show(&self, is_pulse: bool, change: impl FnOnce(&mut BTreeMap<Row, Activity>, &mut Lines)) {
        let mut screen = self.screen.lock().unwrap_or_else(PoisonError::into_inner);
        if screen.drawn > 0 {
            write!(anstream::AutoStream::always(std::io::stderr()), "\x1b[{}F\x1b[J", screen.drawn).ok();
        }
        // A line that wraps, or one that scrolls away, could not be taken back.
        let size = terminal_size::terminal_size_of(std::io::stderr()).map(|(width, height)| (width.0, height.0));
        let (width, height) = if self.is_terminal { size.unwrap_or((80, 24)) } else { (160, u16::MAX) };
        output::aside(|out| {
            change(&mut screen.rows, out);
            let most = if self.is_terminal || is_pulse { usize::from(height).saturating_sub(1) } else { 0 };
            for (row, Activity { text, since, log }) in screen.rows.iter().take(most) {
                let time = Span::from_seconds(since.elapsed().as_secs().try_into().unwrap_or_default());
                let said = log.as_ref().and_then(|log| last_lines(log, 1).pop()).map(|line| format!(": {line}"));
                let line = output::clean(&format!("{row} {text} for {time}{}", said.unwrap_or_default()));
                let options = textwrap::Options::new(usize::from(width).saturating_sub(1).max(1));
                out.line(textwrap::wrap(&line, options).first().map_or("", |first| first));
            }
            screen.drawn = if self.is_terminal { screen.rows.len().min(most) } else { 0 };
        });
    }
}
