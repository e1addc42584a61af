//! `mcp`.

use camino::Utf8PathBuf;
use clap::Subcommand;

use super::output::Exit;
use super::session::stop_signals;
use crate::values::{Holder, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve an agent the MCP tools, on standard input and output
    #[command(after_help = "An MCP client starts this; `backlock install --agents` sets that up. Each `join` gets a \
holder of its own; --holder names the first. While a session runs, its claims and its locks on the shared ref are \
renewed. When it ends, its claims are dropped, and its locks wait for the same name to join again.

Example:
  claude mcp add backlock -- backlock mcp")]
    Mcp {
        /// The repository to serve [default: the one that the client has open, or the current folder's]
        #[arg(long, value_name = "PATH")]
        repo: Option<Utf8PathBuf>,
        /// Drop the claims of the sessions that a stopping server names on standard input
        #[arg(long, hide = true)]
        farewell: bool,
    },
}

pub fn run(Command::Mcp { repo, farewell }: Command, holder: Option<Holder>) -> Result<Exit> {
    // A farewell hears the signals too, and so outlasts them.
    let stop = stop_signals()?;
    if farewell { crate::mcp::farewell::serve() } else { crate::mcp::serve(holder, repo, stop) }.map(|()| Exit::DONE)
}
