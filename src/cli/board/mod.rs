//! `board`: in the terminal, as a page or as JSON; once, or again and again.

mod markdown;
mod page;
mod terminal;
mod watch;

use camino::Utf8PathBuf;
use clap::{Args, Subcommand};
use terminal::Length;

use super::output::{Exit, GOOD, Lines, Printer};
use super::timeline::terminal_width;
use crate::commands::{Freshness, Session};
use crate::reports::board::{self, Board, Detail};
use crate::values::text::count;
use crate::values::{Error, Result, Span};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show the project at a glance: what needs a person, who is on what, and what is next
    #[command(after_help = "Examples:
  backlock board
  backlock board --watch
  backlock board --html board.html")]
    Board(Options),
}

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

pub fn run(Command::Board(options): Command, session: &Session, printer: Printer) -> Result<Exit> {
    options.html.as_deref().map_or(Ok(()), page::check_replaceable)?;
    match options.watch {
        Some(pause) if pause.seconds() < 1 => return Err(Error::usage("--watch must be at least 1s")),
        Some(pause) => watch::run(&options, pause, session, printer)?,
        None => {
            let board = options.make(session)?;
            printer.result(&board, |out| options.write(out, &board));
        }
    }
    Ok(Exit::DONE)
}

impl Options {
    /// Gathers the board, and writes the page if one is asked for.
    fn make(&self, session: &Session) -> Result<Board> {
        let freshness = if self.offline { Freshness::Offline } else { Freshness::Fetch };
        let detail = if self.html.is_some() { Detail::Text } else { Detail::Summary };
        let board = board::board(session, freshness, detail)?;
        if let Some(file) = &self.html {
            page::write(file, &board, self.watch)?;
        }
        Ok(board)
    }

    fn write(&self, out: &mut Lines, board: &Board) {
        match &self.html {
            Some(file) => out.labelled(GOOD, "wrote", format!("{file}: {}", count(board.items.len(), "item"))),
            None => terminal::draw(out, board, terminal_width(), if self.all { Length::Whole } else { Length::Short }),
        }
    }
}
