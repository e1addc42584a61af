//! The commands that only show what is going on, and `whoami`.

use clap::Subcommand;
use itertools::Itertools;
use serde_json::json;

use super::output::{self, CAUTION, Exit, Lines, Printer};
use super::{board, log};
use crate::commands::{ClaimReport, Freshness, Session};
use crate::model::ItemReport;
use crate::reports::{self, Listing, StatusReport};
use crate::store::identity::{self, Identity, Source};
use crate::values::{Holder, ItemId, Result, Time, text};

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
    /// Show the project at a glance: what needs a person, who is on what, and what is next
    #[command(after_help = "Examples:
  backlock board
  backlock board --watch
  backlock board --html board.html")]
    Board(board::Options),
    /// Show who held what and when, from every branch and the ledger
    #[command(after_help = "Examples:
  backlock log BL-0428
  backlock log src/api --by ann-laptop
  backlock log --since 2d
  backlock log --timeline --stats")]
    Log(log::Options),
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
        Command::Board(options) => board::run(options, session, printer)?,
        Command::Log(options) => log::run(options, session, printer)?,
        Command::Whoami { set, unset } => {
            let mut me = session.me.clone();
            if unset || set.is_some() {
                identity::store(session.repo, set.as_ref())?;
                match me.source {
                    Source::Environment => {
                        output::warn(format!("stored, but {} is set and comes first", identity::VARIABLE))
                    }
                    _ => me = Identity::of(session.repo, None)?,
                }
            }
            printer.result(&me, |out| out.line(me.holder.as_str()));
        }
    }
    Ok(Exit::DONE)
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
        out.table(&names, report.items.iter().map(item_row), &[(5, 24), (0, 32), (4, 8), (5, 12), (0, 16), (2, 10)]);
    }
    if !report.claims.is_empty() {
        out.line("");
        out.table(&["CLAIM", "HOLDER", "EXPIRES", "INTENT"], report.claims.iter().map(claim_row), &[]);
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
