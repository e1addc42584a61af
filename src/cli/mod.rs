//! The command line: parse a request, call one use case, render its answer.

mod agents;
mod backlog;
mod board;
mod checking;
mod claiming;
mod client_hook;
mod columns;
mod findings;
mod help;
mod landing;
mod live;
mod locking;
mod log;
mod merging;
mod output;
mod overview;
mod running;
mod session;
mod setup;
mod survey;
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
    Overview(overview::Command),
    #[command(flatten)]
    Backlog(backlog::Command),
    #[command(flatten)]
    Merging(merging::Command),
    #[command(flatten)]
    Checking(checking::Command),
    #[command(flatten)]
    Agents(agents::Command),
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
        Command::Locking(command) => with_session(holder, printer, command, locking::run),
        Command::Claiming(command) => with_session(holder, printer, command, claiming::run),
        Command::Overview(command) => with_session(holder, printer, command, overview::run),
        Command::Backlog(command) => with_session(holder, printer, command, backlog::run),
        Command::Running(command) => with_session(holder, printer, command, running::run),
        Command::Landing(command) => with_session(holder, printer, command, landing::run),
        Command::Tether { command } => crate::system::child::tether(&command).map(Exit),
        Command::Checking(command) => checking::run(command, holder, printer),
        Command::Merging(command) => merging::run(command, holder, printer),
        Command::Agents(command) => agents::run(command, holder, printer),
        Command::Help(command) => help::run(command, &Cli::command(), printer),
        Command::Setup(command) => setup::run(command, printer),
    }
}
