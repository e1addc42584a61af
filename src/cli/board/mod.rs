//! `board`: in the terminal, as a page or as JSON; once, or again and again.

mod markdown;
mod page;
mod terminal;

use std::cell::RefCell;
use std::sync::mpsc::RecvTimeoutError;

use camino::Utf8PathBuf;
use clap::Args;

use super::output::{self, GOOD, Lines, Printer};
use super::session::{stop_signals, tell};
use crate::commands::{Aside, Freshness, Session};
use crate::git::Repo;
use crate::reports::board::{self, Board, Detail};
use crate::values::text::{self, count};
use crate::values::{Error, Result, Span};

#[derive(Args)]
pub struct Options {
    /// Write it as one page that needs no server and fetches nothing
    #[arg(long, value_name = "FILE")]
    html: Option<Utf8PathBuf>,
    /// Keep it fresh until Ctrl-C, this often; 15s if no TIME is given
    #[arg(long, value_name = "TIME", num_args = 0..=1, default_missing_value = "15s")]
    watch: Option<Span>,
    /// Do not cut long lists short
    #[arg(long)]
    all: bool,
    /// Do not fetch; show the last known state
    #[arg(long)]
    offline: bool,
}

pub fn run(options: Options, session: &Session, printer: Printer) -> Result<()> {
    options.html.as_deref().map_or(Ok(()), page::check_replaceable)?;
    if let Some(pause) = options.watch {
        return watch(&options, pause, session, printer);
    }
    let board = options.make(session)?;
    printer.result(&board, |out| options.write(out, &board));
    Ok(())
}

impl Options {
    /// Gathers the board, and writes the page if one is asked for.
    fn make(&self, session: &Session) -> Result<Board> {
        let detail = if self.html.is_some() { Detail::Text } else { Detail::Summary };
        let board = board::board(session, Freshness::fetch_unless(self.offline), detail)?;
        self.write_page(&board, "")?;
        Ok(board)
    }

    fn write_page(&self, board: &Board, trouble: &str) -> Result<()> {
        self.html.as_deref().map_or(Ok(()), |file| page::write(file, board, self.watch, trouble))
    }

    fn write(&self, out: &mut Lines, board: &Board) {
        match &self.html {
            Some(file) => out.labelled(GOOD, "wrote", format!("{file}: {}", count(board.items.len(), "item"))),
            None => terminal::draw(out, board, self.all),
        }
    }
}

/// At a terminal the board is drawn in place; into a pipe, one follows another.
fn watch(options: &Options, pause: Span, session: &Session, printer: Printer) -> Result<()> {
    if pause.seconds() < 1 {
        return Err(Error::usage("--watch must be at least 1s"));
    }
    let stop = stop_signals()?;
    let mut board = options.make(session)?;
    let mut asides = Vec::new();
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
                options.write_page(&board, &error.message).ok();
            }
        }
        // Ctrl-C also stops a fetch, and that is no failure to tell of.
        if stop.try_recv().is_ok() {
            break;
        }
        asides = heard.into_inner();
    }
    options.write_page(&board, "the watcher has stopped")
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
        return output::redraw(&within(&lines.to_string(), height.0.into()));
    }
    asides.iter().for_each(tell);
    if printer.json {
        return output::stdout(text::json(board) + "\n");
    }
    options.write(&mut lines, board);
    if options.html.is_none() {
        lines.paragraph();
    }
    output::stdout(lines.to_string())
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
