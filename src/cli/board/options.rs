//! The options of `board`, and making one board as they ask.

use camino::Utf8PathBuf;
use clap::Args;

use super::page;
use super::terminal::{self, Length};
use crate::cli::output::{GOOD, Lines};
use crate::cli::timeline::terminal_width;
use crate::commands::{Freshness, Session};
use crate::reports::board::{self, Board, Detail};
use crate::values::text::count;
use crate::values::{Result, Span};

#[derive(Args)]
pub struct Options {
    /// Write it as one page that needs no server and fetches nothing
    #[arg(long, value_name = "FILE")]
    pub html: Option<Utf8PathBuf>,
    /// Keep it fresh until Ctrl-C, this often; 15s if no TIME is given
    #[arg(long, value_name = "TIME", num_args = 0..=1, default_missing_value = "15s")]
    pub watch: Option<Span>,
    /// Do not cut long lists short
    #[arg(long)]
    all: bool,
    /// Do not fetch; show the last known state
    #[arg(long)]
    offline: bool,
}

impl Options {
    /// Gathers the board, and writes the page if one is asked for.
    pub fn make(&self, session: &Session) -> Result<Board> {
        let freshness = Freshness::fetch_unless(self.offline);
        let detail = if self.html.is_some() { Detail::Text } else { Detail::Summary };
        let board = board::board(session, freshness, detail)?;
        if let Some(file) = &self.html {
            page::write(file, &board, self.watch.map(|pause| page::Watch { pause, trouble: "" }))?;
        }
        Ok(board)
    }

    pub fn write(&self, out: &mut Lines, board: &Board) {
        match &self.html {
            Some(file) => out.labelled(GOOD, "wrote", format!("{file}: {}", count(board.items.len(), "item"))),
            None => terminal::draw(out, board, terminal_width(), if self.all { Length::Whole } else { Length::Short }),
        }
    }
}
