//! The command line: parse a request, call one use case, render its answer.

mod archive;
mod board;
mod checking;
mod claiming;
mod client_hook;
mod findings;
mod guard;
mod help;
mod landing;
mod live;
mod locking;
mod log;
mod mcp;
mod mend;
mod merging;
mod messages;
mod output;
mod overview;
mod recap;
mod running;
mod session;
mod setup;
mod survey;
mod syncing;
mod timeline;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use output::{Exit, Printer};
use session::with_session;

use crate::values::{Error, Holder, Kind, Result};

#[derive(Parser)]
#[command(name = "backlock", version, about)]
struct Cli {
    /// Print one JSON object
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    /// Act under this name [default: see `backlock whoami`]
    #[arg(long, global = true, display_order = 100, value_name = "HOLDER")]
    holder: Option<Holder>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Locking(locking::Command),
    #[command(flatten)]
    Running(running::Command),
    #[command(flatten)]
    Landing(landing::Command),
    #[command(hide = true)]
    Tether {
        #[arg(last = true)]
        command: Vec<std::ffi::OsString>,
    },
    #[command(flatten)]
    Claiming(claiming::Command),
    #[command(flatten)]
    Messages(messages::Command),
    #[command(flatten)]
    Overview(overview::Command),
    #[command(flatten)]
    Syncing(syncing::Command),
    #[command(flatten)]
    Board(board::Command),
    #[command(flatten)]
    Log(log::Command),
    #[command(flatten)]
    Merging(merging::Command),
    #[command(flatten)]
    Mend(mend::Command),
    #[command(flatten)]
    Archive(archive::Command),
    #[command(flatten)]
    Checking(checking::Command),
    #[command(flatten)]
    Guard(guard::Command),
    #[command(flatten)]
    Recap(recap::Command),
    #[command(flatten)]
    Mcp(mcp::Command),
    #[command(flatten)]
    Help(help::Command),
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // Only a request for help, or a mistake, pays for putting the help together.
        Err(error) => {
            let with_help = help::with_overview(Cli::command()).try_get_matches().err();
            return ExitCode::from(usage(&with_help.unwrap_or(error)).0);
        }
    };
    let printer = Printer::new(cli.json);
    ExitCode::from(dispatch(cli.command, cli.holder, printer).unwrap_or_else(|error| printer.failure(&error)).0)
}

/// Prints clap's help or complaint. A script that asked for JSON gets its one object even then.
fn usage(error: &clap::Error) -> Exit {
    let wants_json = std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    if error.use_stderr() && wants_json {
        let text = error.to_string();
        let said = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        return Printer::new(true).failure(&Error::usage(said).hint("See `backlock --help`."));
    }
    error.print().ok();
    if error.use_stderr() { Exit(Kind::Usage.exit_code()) } else { Exit::DONE }
}

fn dispatch(command: Command, holder: Option<Holder>, printer: Printer) -> Result<Exit> {
    match command {
        Command::Claiming(command) => with_session(holder, printer, command, claiming::run),
        Command::Messages(command) => with_session(holder, printer, command, messages::run),
        Command::Locking(command) => with_session(holder, printer, command, locking::run),
        Command::Running(command) => with_session(holder, printer, command, running::run),
        Command::Landing(command) => with_session(holder, printer, command, landing::run),
        Command::Tether { command } => crate::system::child::tether(&command).map(Exit),
        Command::Overview(command) => with_session(holder, printer, command, overview::run),
        Command::Syncing(command) => with_session(holder, printer, command, syncing::run),
        Command::Board(command) => with_session(holder, printer, command, board::run),
        Command::Log(command) => with_session(holder, printer, command, log::run),
        Command::Checking(command) => checking::run(command, holder, printer),
        Command::Guard(_) => Ok(guard::run(holder, printer)),
        Command::Recap(_) => Ok(recap::run(holder, printer)),
        Command::Merging(command) => merging::run(command, holder, printer),
        Command::Mend(command) => with_session(holder, printer, command, mend::run),
        Command::Archive(command) => with_session(holder, printer, command, archive::run),
        Command::Help(command) => help::run(command, &Cli::command(), printer),
        Command::Mcp(command) => mcp::run(command, holder),
        Command::Setup(command) => setup::run(command, printer),
    }
}
