//! `board`: in the terminal, as a page or as JSON; once, or again and again.

mod markdown;
mod options;
mod page;
mod terminal;
mod watch;

use clap::Subcommand;
use options::Options;

use super::output::{Exit, Printer};
use crate::commands::Session;
use crate::values::{Error, Result};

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
