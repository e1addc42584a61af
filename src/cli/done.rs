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
        after_help = "Run it after the last commit. It releases your lock. The item is under-review until the branch with \
its work lands by merge, rebase or squash, and then done with no further step. If no such work is found, it is done at \
once. It exits 2 if the work is not committed, or if several branches could have it.

Example:
  backlock done BL-0428"
    )]
    Done {
        /// The items that are finished
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ItemId>,
        /// The branch that has the work, if several could
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
    },
}

pub fn run(Command::Done { ids, branch }: Command, session: &Session, printer: Printer) -> Result<Exit> {
    let items = commands::done(session, &ids, branch.as_deref())?;
    printer.result(&json!({ "items": items }), |out| {
        for item in &items {
            match item.status {
                Status::Done => out.labelled(GOOD, "done", format!("{}: {}", item.id, item.title)),
                _ => out.labelled(
                    GOOD,
                    "finished",
                    format!("{}: under-review until its branch lands, then done", item.id),
                ),
            }
        }
    });
    Ok(Exit::DONE)
}
