//! The commands that keep the backlog: they file, change, sync, archive and tidy.

use std::io::Read;

use camino::Utf8PathBuf;
use clap::{ArgGroup, Subcommand};
use itertools::Itertools;
use serde_json::json;

use super::output::{CAUTION, Exit, GOOD, Lines, Printer, git_add};
use super::session::status;
use crate::backlog::{Draft, Field};
use crate::commands::backlog::archive::{Report, archive};
use crate::commands::{self, Leftover, Restoration, Session, SyncMode, Synced, Tidy};
use crate::git::Repo;
use crate::observe::SYNC_BRANCH;
use crate::values::text::{self, MAX_FILE_BYTES, some_of};
use crate::values::{Context, Error, ItemId, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// File an item under a fresh ID, in the file's own style
    #[command(after_help = "Examples:
  backlock new 'Export to CSV' --file backlog/epics/E01-reports/BACKLOG.md
  backlock new 'Page the orders' --status ready --priority P1 --deps BL-0428
  backlock new 'Fix the export' --body - < report.md")]
    New {
        /// One line that says what the work is
        title: String,
        /// The backlog file, or the folder of task files; needed if there are several
        #[arg(long, value_name = "PATH")]
        file: Option<Utf8PathBuf>,
        /// Its Status [default: backlog, or ready where the file cannot say that]
        #[arg(long, value_parser = status)]
        status: Option<String>,
        /// P0 to P3
        #[arg(long)]
        priority: Option<String>,
        /// XS, S, M, L or XL
        #[arg(long)]
        effort: Option<String>,
        /// The items that must be done first
        #[arg(long, value_name = "ID,…", value_delimiter = ',')]
        deps: Vec<ItemId>,
        /// Its text, in Markdown; - reads it from standard input
        #[arg(long, value_name = "TEXT|-", allow_hyphen_values = true)]
        body: Option<String>,
    },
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
        #[arg(long, group = "change", value_parser = status)]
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
    /// List expired locks, locks on closed items, and spent ledger records
    #[command(after_help = "Examples:
  backlock sweep
  backlock sweep --fix")]
    Sweep {
        /// Tidy them away
        #[arg(long)]
        fix: bool,
    },
    /// Put back a ledger that the remote has lost, from this clone's copy
    #[command(after_help = "Examples:
  backlock restore
  backlock restore --accept-loss")]
    Restore {
        /// Go on without what was lost, in every clone
        #[arg(long)]
        accept_loss: bool,
    },
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("give a name and a value, as in Owner=ann")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub fn run(command: Command, session: &Session, printer: Printer) -> Result<Exit> {
    match command {
        Command::New { title, file, status, priority, effort, deps, body } => {
            let body = if body.as_deref() == Some("-") { read_body()? } else { body.unwrap_or_default() };
            let draft = Draft { title, status, priority, effort, deps, body };
            let commands::NewItem { item, awaits_sync } = commands::file(session, file.as_deref(), &draft)?;
            printer.result(&json!({ "item": item }), |out| {
                out.labelled(GOOD, "filed", format!("{} in {}: {}", item.id, item.file, item.title));
                if awaits_sync {
                    out.line("Only the ledger has it until `backlock sync` writes the file.");
                }
            });
        }
        Command::Set { ids, status, priority, deps, field: mut fields } => {
            let deps = (!deps.is_empty()).then(|| deps.join(","));
            let named = [(Field::Status, status), (Field::Priority, priority), (Field::Deps, deps)];
            fields.extend(named.into_iter().filter_map(|(field, value)| Some((field.name().to_owned(), value?))));
            let said = fields.iter().map(|(name, value)| format!("{name} {value}")).join("; ");
            let items = commands::set(session, &ids, &fields)?;
            printer.result(&json!({ "items": items }), |out| {
                items.iter().for_each(|item| out.labelled(GOOD, "set", format!("{}: {said}", item.id)));
            });
        }
        Command::Sync { commit, push, check } => {
            let asked = [(check, SyncMode::Check), (push, SyncMode::Push), (commit, SyncMode::Commit)];
            let mode = asked.into_iter().find(|(is_asked, _)| *is_asked).map_or(SyncMode::Write, |(_, mode)| mode);
            let synced = commands::sync(session, mode)?;
            printer.result(&synced, |out| write_synced(out, &synced, mode));
            return Ok(Exit::broken_if(check && !synced.files.is_empty()));
        }
        Command::Archive { ids } => {
            let report = archive(session, &ids)?;
            printer.result(&report, |out| write_archived(out, &report, session.repo));
        }
        Command::Sweep { fix } => {
            let found = commands::sweep(session, if fix { Tidy::Fix } else { Tidy::List })?;
            printer.result(&json!({ "found": found, "fixed": fix }), |out| write_sweep(out, &found, fix));
        }
        Command::Restore { accept_loss } => {
            let result = commands::restore(session, accept_loss)?;
            printer.result(&json!({ "result": result }), |out| match result {
                Restoration::NothingLost => out.line("The remote's ledger has all that this clone knows of."),
                Restoration::Restored => out.labelled(GOOD, "restored", "the ledger, from this clone's copy"),
                Restoration::LossAccepted => {
                    out.labelled(GOOD, "accepted", "the loss: every clone now follows the remote")
                }
            });
        }
    }
    Ok(Exit::DONE)
}

fn read_body() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).context("read the body")?;
    text::check(&bytes).map_err(|why| Error::input(format!("the body cannot be read: {why}")))?;
    Ok(String::from_utf8_lossy(text::without_bom(&bytes)).into_owned())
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

fn write_archived(out: &mut Lines, Report { archived, left, changed }: &Report, repo: &Repo) {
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

fn write_sweep(out: &mut Lines, found: &[Leftover], is_fixed: bool) {
    for leftover in found {
        let text = format!("{}: {}", leftover.item, leftover.message);
        match (leftover.fixable, is_fixed) {
            (true, true) => out.labelled(GOOD, "tidied", text),
            (true, false) => out.labelled(CAUTION, "found", text),
            (false, _) => out.labelled(CAUTION, "found", format!("{text}; only that branch can tidy it")),
        }
    }
    if found.is_empty() {
        out.line("Nothing to tidy.");
    } else if !is_fixed && found.iter().any(|leftover| leftover.fixable) {
        out.line("Tidy these away with `backlock sweep --fix`.");
    }
}
