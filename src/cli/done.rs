//! `done`.

use clap::Subcommand;
use serde_json::json;

use super::output::{Exit, GOOD, Printer};
use crate::commands::{self, Session};
use crate::values::{ItemId, Result, Status};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Say that the work is finished; the item is done once the trunk has it
    #[command(
        after_help = "Run it on the branch that has the work, after the last commit. It releases your lock. The item is \
under-review until the branch lands by merge, rebase or squash, and then done with no further step. If the trunk lacks \
nothing, it is done at once.

Example:
  backlock done BL-0428"
    )]
    Done {
        /// The items that are finished
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ItemId>,
    },
}

pub fn run(Command::Done { ids }: Command, session: &Session, printer: Printer) -> Result<Exit> {
    let items = commands::done(session, &ids)?;
    printer.result(&json!({ "items": items }), |out| {
        for item in &items {
            match item.status {
                Status::Done => out.labelled(GOOD, "done", format!("{}: {}", item.id, item.title)),
                _ => out.labelled(
                    GOOD,
                    "finished",
                    format!("{}: under-review until this branch lands, then done", item.id),
                ),
            }
        }
    });
    Ok(Exit::DONE)
}
