//! `archive`.

use clap::Subcommand;

use super::output::{CAUTION, Exit, GOOD, Lines, Printer, git_add};
use crate::commands::Session;
use crate::commands::backlog::archive::{Report, archive};
use crate::git::Repo;
use crate::values::text::some_of;
use crate::values::{ItemId, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Move closed items to the ARCHIVE.md beside them
    #[command(
        after_help = "Heading items move, with their summary rows; tasks, table rows and front-matter files stay.
It commits nothing.

Examples:
  backlock archive           everything that is done or rejected
  backlock archive BL-0428   only this item"
    )]
    Archive {
        /// The items to move [default: all closed ones]
        #[arg(value_name = "ID")]
        ids: Vec<ItemId>,
    },
}

pub fn run(Command::Archive { ids }: Command, session: &Session, printer: Printer) -> Result<Exit> {
    let report = archive(session, &ids)?;
    printer.result(&report, |out| write_report(out, &report, session.repo));
    Ok(Exit::DONE)
}

fn write_report(out: &mut Lines, Report { archived, left, changed }: &Report, repo: &Repo) {
    for group in archived.chunk_by(|one, next| one.to == next.to) {
        let ids = some_of(group.iter().map(|each| &each.id), 10);
        out.labelled(GOOD, "archived", format!("{ids} in {}", repo.path_as_typed(&group[0].to)));
    }
    for group in left.chunk_by(|one, next| one.reason == next.reason) {
        let ids = some_of(group.iter().map(|each| &each.id), 5);
        out.labelled(CAUTION, "left", format!("{ids}: {}", group[0].reason));
    }
    out.line(match git_add(changed.iter().map(|file| repo.path_as_typed(file))) {
        None => "Nothing to archive; no file changed.".to_owned(),
        Some(add) => format!("Next: {add}, then commit."),
    });
}
