//! `board --watch`. At a terminal the board is drawn in place; into a pipe, one follows another.

use std::cell::RefCell;
use std::sync::mpsc::RecvTimeoutError;

use super::{Options, page};
use crate::cli::output::{self, Lines, Printer};
use crate::cli::session::{stop_signals, tell};
use crate::commands::{Aside, Session};
use crate::git::Repo;
use crate::reports::board::Board;
use crate::values::text::{self, count};
use crate::values::{Result, Span};

pub fn run(options: &Options, pause: Span, session: &Session, printer: Printer) -> Result<()> {
    let stop = stop_signals()?;
    let mut board = options.make(session)?;
    let mut asides = Vec::new();
    let mark_stale = |board: &Board, trouble: &str| {
        options.html.as_deref().map_or(Ok(()), |file| page::write(file, board, Some(page::Watch { pause, trouble })))
    };
    while show(options, &board, &asides, printer)
        && stop.recv_timeout(pause.duration()) == Err(RecvTimeoutError::Timeout)
    {
        let heard = RefCell::new(Vec::new());
        let listen = |aside: &Aside| heard.borrow_mut().push(aside.clone());
        // An open repository keeps what it has read, so each round has its own.
        let make = |repo: Repo| options.make(&Session::new(&repo.unattended(), session.me.clone(), &listen));
        match Repo::discover().and_then(make) {
            Ok(fresh) => board = fresh,
            Err(error) => {
                listen(&Aside::Warning(format!("this is still the board of {}: {error}", board.now)));
                // The page may be what cannot be written. It then finds by itself that it is old.
                mark_stale(&board, &error.message).ok();
            }
        }
        // Ctrl-C also stops a fetch, and that is no failure to tell of.
        if stop.try_recv().is_ok() {
            break;
        }
        asides = heard.into_inner();
    }
    mark_stale(&board, "the watcher has stopped")
}

/// Says whether anyone still reads it.
fn show(options: &Options, board: &Board, asides: &[Aside], printer: Printer) -> bool {
    let mut lines = Lines::default();
    let can_redraw = !printer.json && options.html.is_none() && output::stdout_takes_codes();
    if can_redraw && let Some((_, height)) = terminal_size::terminal_size_of(std::io::stdout()) {
        for aside in asides {
            if let Aside::Warning(text) = aside {
                lines.warning(text);
            }
        }
        options.write(&mut lines, board);
        return output::redraw(&within(&lines.into_text(), height.0.into()));
    }
    asides.iter().for_each(tell);
    if printer.json {
        return output::stdout_is_read(text::json(board) + "\n");
    }
    options.write(&mut lines, board);
    if options.html.is_none() {
        lines.paragraph();
    }
    output::stdout_is_read(lines.into_text())
}

/// What matters most is at the top, so that must not scroll away.
fn within(text: &str, height: usize) -> String {
    let (all, room) = (text.lines().count(), height.saturating_sub(2).max(1));
    if all <= room + 1 {
        return text.to_owned();
    }
    let shown: String = text.split_inclusive('\n').take(room).collect();
    format!("{shown}({} below; make the window taller)\n", count(all - room, "more line"))
}

#[cfg(test)]
mod tests {
    use super::within;

    #[test]
    fn a_board_that_is_taller_than_the_window_keeps_its_top() {
        assert_eq!(within("a\nb\nc\n", 4), "a\nb\nc\n");
        assert_eq!(within("a\nb\nc\nd\n", 4), "a\nb\n(2 more lines below; make the window taller)\n");
    }
}
