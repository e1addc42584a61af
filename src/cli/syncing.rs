//! The commands that change fields, and bring the files level with the ledger.

use clap::{ArgGroup, Subcommand};
use itertools::Itertools;
use serde_json::json;

use super::output::{CAUTION, Exit, GOOD, Lines, Printer};
use crate::backlog::Field;
use crate::commands::{self, Session, SyncMode, Synced};
use crate::observe::SYNC_BRANCH;
use crate::values::text::some_of;
use crate::values::{ItemId, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Change an item's fields, with no lock taken
    #[command(
        group = ArgGroup::new("change").required(true).multiple(true),
        after_help = "It is refused while someone else holds the item.

Examples:
  backlock set BL-0428 BL-0429 --status ready --priority P1
  backlock set BL-0430 --deps BL-0428,BL-0429
  backlock set BL-0428 --field Effort=S --field Owner=ann"
    )]
    Set {
        /// The items to change
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ItemId>,
        /// The new Status
        #[arg(long, group = "change", value_parser = super::locking::status)]
        status: Option<String>,
        /// P0 to P3
        #[arg(long, group = "change")]
        priority: Option<String>,
        /// The items that must be done first, in place of those that it has, or none
        #[arg(long, group = "change", value_name = "ID,…")]
        deps: Vec<String>,
        /// Any other field; may be given several times
        #[arg(long, group = "change", value_name = "NAME=VALUE", value_parser = name_and_value)]
        field: Vec<(String, String)>,
    },
    /// Bring the task files up to date with the ledger and with work that has landed
    #[command(after_help = "An edit made by hand on the trunk is never overwritten. Run again, it changes nothing.

Examples:
  backlock sync            change the working files
  backlock sync --push     commit on the trunk, or on backlock/sync if the trunk is protected
  backlock sync --check")]
    Sync {
        /// Also commit the changes, alone, on the current branch
        #[arg(long)]
        commit: bool,
        /// Commit on the fresh trunk and push, leaving this checkout as it is
        #[arg(long)]
        push: bool,
        /// Change nothing, and exit 1 if the working files are behind
        #[arg(long, conflicts_with_all = ["commit", "push"])]
        check: bool,
    },
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("give a name and a value, as in Owner=ann")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub fn run(command: Command, session: &Session, printer: Printer) -> Result<Exit> {
    match command {
        Command::Set { ids, status, priority, deps, field: mut fields } => {
            let deps = (!deps.is_empty()).then(|| deps.join(","));
            let named = [(Field::Status, status), (Field::Priority, priority), (Field::Deps, deps)];
            fields.extend(named.into_iter().filter_map(|(field, value)| Some((field.name().to_owned(), value?))));
            let said = fields.iter().map(|(name, value)| format!("{name} {value}")).join("; ");
            let items = commands::set(session, &ids, &fields)?;
            printer.result(&json!({ "items": items }), |out| {
                items.iter().for_each(|item| out.labelled(GOOD, "set", format!("{}: {said}", item.id)));
            });
            Ok(Exit::DONE)
        }
        Command::Sync { commit, push, check } => {
            let asked = [(check, SyncMode::Check), (push, SyncMode::Push), (commit, SyncMode::Commit)];
            let mode = asked.into_iter().find(|(is_asked, _)| *is_asked).map_or(SyncMode::Write, |(_, mode)| mode);
            let synced = commands::sync(session, mode)?;
            printer.result(&synced, |out| write_synced(out, &synced, mode));
            Ok(Exit::broken_if(check && !synced.files.is_empty()))
        }
    }
}

fn write_synced(out: &mut Lines, synced: &Synced, mode: SyncMode) {
    if !synced.left.is_empty() {
        let items = some_of(&synced.left, 10);
        out.line(format!("The Status of {items} stays in the ledger, since the file has no way to show it."));
    }
    if synced.files.is_empty() {
        return out.line("Nothing to write: the files are up to date.");
    }
    let what = format!("{} in {}", some_of(&synced.items, 10), some_of(&synced.files, 5));
    let (style, label, next) = match (synced.branch.as_deref(), &synced.commit) {
        _ if mode == SyncMode::Check => (CAUTION, "behind:", "Run `backlock sync`.".to_owned()),
        (Some(SYNC_BRANCH), _) => (
            GOOD,
            "proposed",
            format!("The trunk denied the push, so the commit is on {SYNC_BRANCH}. Open a request for that branch."),
        ),
        (Some(branch), _) => (GOOD, "synced", format!("Pushed to {branch}. This checkout is unchanged.")),
        (None, Some(_)) => (GOOD, "synced", "Committed on this branch.".to_owned()),
        (None, None) => (GOOD, "synced", "Nothing is committed yet; `backlock sync --commit` does that.".to_owned()),
    };
    out.labelled(style, label, what);
    out.line(next);
}
