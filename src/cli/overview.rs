//! The commands that show and tidy the backlog, and `whoami`.

use std::io::Read;

use camino::Utf8PathBuf;
use clap::Subcommand;
use itertools::Itertools;
use serde_json::json;

use super::output::{self, CAUTION, Exit, GOOD, Lines, Printer};
use crate::backlog::Draft;
use crate::commands::{self, ClaimReport, Freshness, Leftover, Restoration, Session, Tidy};
use crate::model::ItemReport;
use crate::reports::{self, Listing, StatusReport};
use crate::store::identity::{self, Identity, Source};
use crate::values::text::{self, MAX_FILE_BYTES};
use crate::values::{Context, Error, Holder, ItemId, Result, Time};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show who holds what, and for how long
    #[command(after_help = "If the remote is unreachable, it shows the last known state and says so.

Examples:
  backlock status
  backlock status --all --offline --json")]
    Status {
        /// List every item, not only the locked ones
        #[arg(long)]
        all: bool,
        /// Do not fetch; show the last known state
        #[arg(long)]
        offline: bool,
        /// List at most this many items, and as many claims; yours come first, and the rest are counted
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show an item's text, fields, holder and notes, and the work that was left on it
    #[command(after_help = "Examples:
  backlock show BL-0428
  backlock show 'rate-limit the login' --json")]
    Show {
        /// The item, by its ID, a short form of that, FILE:LINE or a piece of its title
        id: ItemId,
        /// Do not fetch; show the last known state
        #[arg(long)]
        offline: bool,
    },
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
        #[arg(long, value_parser = super::locking::status)]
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
    /// Show or set the name that you hold locks under in this worktree
    #[command(
        after_help = "The name comes from --holder, then BACKLOCK_HOLDER, then --set, then a default for this worktree.

Example:
  backlock whoami --set ann-laptop"
    )]
    Whoami {
        /// Store a name for this worktree
        #[arg(long, value_name = "HOLDER")]
        set: Option<Holder>,
        /// Go back to the default name
        #[arg(long, conflicts_with = "set")]
        unset: bool,
    },
}

pub fn run(command: Command, session: &Session, printer: Printer) -> Result<Exit> {
    match command {
        Command::Status { all, offline, limit } => {
            let listing = if all { Listing::All } else { Listing::Locked };
            let report = reports::status(session, listing, Freshness::fetch_unless(offline))?;
            let report = report.limited(limit.unwrap_or(usize::MAX));
            printer.result(&report, |out| write_status(out, &report, listing));
        }
        Command::Show { id, offline } => {
            let item = reports::show(session, &id, Freshness::fetch_unless(offline))?;
            printer.result(&json!({ "item": item }), |out| out.line(item.text().trim_end()));
        }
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
        Command::Whoami { set, unset } => whoami(session, (unset || set.is_some()).then_some(set), printer)?,
    }
    Ok(Exit::DONE)
}

fn read_body() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).context("read the body")?;
    text::check(&bytes).map_err(|why| Error::input(format!("the body cannot be read: {why}")))?;
    Ok(String::from_utf8_lossy(text::without_bom(&bytes)).into_owned())
}

fn whoami(session: &Session, stored: Option<Option<Holder>>, printer: Printer) -> Result<()> {
    let mut me = session.me.clone();
    if let Some(stored) = stored {
        identity::store(session.repo, stored.as_ref())?;
        if me.source == Source::Environment {
            output::warn(format!("stored, but {} is set and comes first", identity::VARIABLE));
        } else {
            me = Identity::of(session.repo, None)?;
        }
    }
    printer.result(&me, |out| out.line(me.holder.as_str()));
    Ok(())
}

fn write_status(out: &mut Lines, report: &StatusReport, listing: Listing) {
    let who = |holder: &Holder| if *holder == report.holder { format!("{holder} (you)") } else { holder.to_string() };
    let item_row = |item: &ItemReport| {
        // A team's own Status may be a whole sentence.
        let status = item.status.to_string();
        let status = if status.chars().count() > 16 { format!("{status:.15}…") } else { status };
        let lock =
            item.lock.as_ref().map(|lock| [who(&lock.holder), time_left(lock.expires, report.now), lock.whereabouts()]);
        [[item.id.to_string(), status].as_slice(), &lock.unwrap_or_default(), &[format!("{:.60}", item.title)]].concat()
    };
    let claim_row = |ClaimReport { pattern, holder, expires, intent }: &ClaimReport| {
        vec![pattern.to_string(), who(holder), time_left(*expires, report.now), intent.clone()]
    };
    if report.items.is_empty() && report.left_out.as_ref().is_none_or(|cut| cut.items == 0) {
        out.line(if listing == Listing::All { "The backlog has no items." } else { "No item is locked." });
    } else {
        let names = ["ITEM", "STATUS", "HOLDER", "EXPIRES", "WHERE", "TITLE"];
        let mut rows = output::rows(&names, &report.items, item_row);
        output::fit(&mut rows, &[(5, 24), (0, 32), (4, 8), (5, 12), (0, 16), (2, 10)]);
        out.table(&rows);
    }
    if !report.claims.is_empty() {
        out.line("");
        out.table(&output::rows(&["CLAIM", "HOLDER", "EXPIRES", "INTENT"], &report.claims, claim_row));
    }
    if !report.conflicts.is_empty() || !report.questions.is_empty() {
        out.line("");
    }
    report.conflicts.iter().for_each(|conflict| out.labelled(CAUTION, "conflict:", &conflict.message));
    for question in &report.questions {
        out.labelled(CAUTION, "question:", &question.message);
        out.line(format!("  {}", question.hint));
    }
    if let Some(cut) = &report.left_out {
        let all =
            [(cut.items, "item"), (cut.claims, "claim"), (cut.conflicts, "conflict"), (cut.questions, "question")];
        let mut some =
            all.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| text::count(number, noun));
        out.line(format!("Left out by --limit: {}.", some.join(", ")));
    }
}

fn time_left(expires: Time, now: Time) -> String {
    if now < expires { format!("in {}", expires - now) } else { format!("expired {} ago", now - expires) }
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
