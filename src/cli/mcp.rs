//! `mcp`.

use camino::Utf8PathBuf;
use clap::Subcommand;

use super::output::Exit;
use super::session::stop_signals;
use crate::error::{Context, Result};
use crate::lock::Holder;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve an agent the MCP tools, on standard input and output
    #[command(after_help = "An MCP client starts this; `backlock install --agents` sets that up. Each session gets a \
holder of its own, unless --holder names one. While it runs, its claims and its locks on \
the shared ref are renewed. When it ends, its claims are dropped and its locks stay.

Example:
  claude mcp add backlock -- backlock mcp")]
    Mcp {
        /// The repository to serve [default: the current folder's]
        #[arg(long, value_name = "PATH")]
        repo: Option<Utf8PathBuf>,
    },
}

pub fn run(Command::Mcp { repo }: Command, holder: Option<Holder>) -> Result<Exit> {
    if let Some(folder) = &repo {
        std::env::set_current_dir(folder).context(format_args!("open {folder}, which --repo names"))?;
    }
    crate::mcp::serve(holder, stop_signals()?).map(|()| Exit::DONE)
}
