//! The commands that take, keep and give up locks.

use std::io::IsTerminal;

use clap::{Args, Subcommand};
use serde_json::json;

use super::output::{self, Exit, GOOD, Lines, Printer};
use super::session::{Ttl, Wait, status};
use crate::commands::{
    self, Acquire, Acquired, Changed, Condition, Filter, Override, Refresh, Release, Remarks, Session, Terms, Victim,
};
use crate::git::is_in_hook;
use crate::model::ItemReport;
use crate::values::text::shell_word;
use crate::values::{Context, Error, Holder, ItemId, Result, Status};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Lock items: all of them, or none
    #[command(
        after_help = "An item in backlog or ready becomes in-progress. One that you hold already stays as it is. \
A done or rejected item needs --reopen.

Examples:
  backlock acquire BL-0428
  backlock acquire 'rate-limit the login'
  backlock acquire BL-0428 BL-0429 --ttl 4h
  backlock acquire BL-0428 --wait 10m --worktree"
    )]
    Acquire {
        /// The items to lock, each by its ID, a short form of that, FILE:LINE or a piece of its title
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ItemId>,
        #[command(flatten)]
        ttl: Ttl,
        #[command(flatten)]
        wait: Wait,
        #[command(flatten)]
        place: Place,
        /// Take an item that is finished, and set it back to in-progress
        #[arg(long)]
        reopen: bool,
    },
    /// Show the best ready, free item, or lock it
    #[command(
        after_help = "Items rank by priority, then smaller effort, then their place in the file, or for BL- items their ID.
Deps must be done on the trunk. An item that you gave up goes behind the others.

Examples:
  backlock next
  backlock next --acquire --worktree --json
  backlock next --where Priority=P1 --file 'backlog/epics/E02-*/**'
  backlock next --status to-be-tested"
    )]
    Next {
        /// Lock it too; on a lost race, move on to the next
        #[arg(long)]
        acquire: bool,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        ttl: Ttl,
        #[command(flatten)]
        filter: Filters,
    },
    /// Extend your locks and claims
    #[command(
        after_help = "The new expiry is now plus the ttl. If one was taken from you, it renews the rest and exits 3.

Examples:
  backlock refresh                    all that you hold
  backlock refresh BL-0428 --ttl 1h"
    )]
    Refresh {
        /// Items and claimed patterns [default: all that you hold]
        #[arg(value_name = "ID|PATTERN")]
        names: Vec<String>,
        #[command(flatten)]
        ttl: Ttl,
    },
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
    /// Give up locks, and say where the work stands
    #[command(after_help = "Without --status, a Status that you typed into the file is kept.

Examples:
  backlock release BL-0428 --status to-be-tested --test pass
  backlock release BL-0428 --status blocked --blocker 'needs an API key'")]
    Release {
        /// The items to give up
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ItemId>,
        /// The new Status [default: in-progress goes back to what the acquire found]
        #[arg(long, value_parser = status)]
        status: Option<String>,
        /// The new Test value, such as pass or 'fail: too slow'
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        test: Option<String>,
        /// Add a **Notes:** line to the item
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        /// Add a **Blocker:** line to the item
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        blocker: Option<String>,
    },
    /// Pass a lock or claim on, with no free moment between
    #[command(after_help = "The new holder gets a whole ttl. A name that has never been seen gets a warning.

Examples:
  backlock handoff BL-0428 --to ben-laptop
  backlock handoff 'src/api/**' --to ben-laptop")]
    Handoff {
        /// Items and claimed patterns of yours
        #[arg(required = true, value_name = "ID|PATTERN")]
        names: Vec<String>,
        /// The new holder
        #[arg(long, value_name = "HOLDER")]
        to: Holder,
        #[command(flatten)]
        ttl: Ttl,
    },
    /// Break someone else's lock or claim; for people, not agents
    #[command(
        after_help = "It asks at a terminal, and otherwise needs --yes. The holder reads the reason in `status` \
and `refresh`.

Examples:
  backlock override BL-0428 --reason 'production incident'
  backlock override --of ci-agent-7 --reason 'the runner was deleted' --yes"
    )]
    Override {
        /// The items, and the paths or patterns whose claims are in the way
        #[arg(required_unless_present = "of", value_name = "ID|PATTERN")]
        names: Vec<String>,
        /// Why; the holder is told
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
        /// Only this holder's; with nothing else named, all of them
        #[arg(long, value_name = "HOLDER", value_parser = |name: &str| Ok::<_, String>(Holder::as_typed(name)))]
        of: Option<Holder>,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Place {
    /// Lock it for a new branch and worktree from the fresh trunk, under a new holder unless one is given
    #[arg(long)]
    worktree: bool,
    /// Take an advisory lock on your own branch, if you may not push the ledger
    #[arg(long)]
    on_branch: bool,
}

#[derive(Args)]
#[group(id = "filters")]
pub struct Filters {
    /// Pass over these items
    #[arg(long, value_name = "ID", num_args = 1..)]
    skip: Vec<ItemId>,
    /// Offer items with this Status in place of ready; to-be-tested finds work to verify, never your own
    #[arg(long, value_parser = status)]
    status: Option<String>,
    /// Only items whose field has this value, or lists it; may be repeated
    #[arg(long = "where", value_name = "FIELD=VALUE")]
    conditions: Vec<Condition>,
    /// Only items in the files that this path or pattern covers
    #[arg(long, value_name = "PATTERN")]
    file: Option<String>,
}

impl From<Filters> for Filter {
    fn from(Filters { skip, status, conditions, file }: Filters) -> Self {
        Filter { skip, status, conditions, file }
    }
}

pub fn run(command: Command, session: &Session, printer: Printer) -> Result<Exit> {
    match command {
        Command::Acquire { ids, ttl, wait, place: Place { worktree, on_branch }, reopen } => {
            let terms = Terms { ttl: ttl.ttl, reopen, worktree, on_branch };
            print_acquired(printer, &commands::acquire(session, &Acquire { ids, wait: wait.wait, terms })?);
        }
        Command::Next { acquire, place, ttl, filter } if acquire || place.worktree || place.on_branch => {
            let terms = Terms { ttl: ttl.ttl, reopen: false, worktree: place.worktree, on_branch: place.on_branch };
            print_acquired(printer, &commands::acquire_next(session, &filter.into(), terms)?);
        }
        Command::Next { filter, .. } => {
            let item = commands::next(session, &filter.into())?;
            let said = format!("{} ({})", item.title, item.file);
            printer.result(&json!({ "item": item }), |out| out.labelled(GOOD, item.id.as_str(), said));
        }
        Command::Refresh { names, ttl } => {
            let changed = commands::refresh(session, &Refresh { names, ttl: ttl.ttl })?;
            printer.result(&changed, |out| write_refreshed(out, &changed));
        }
        Command::Done { ids, branch } => {
            let items = commands::done(session, &ids, branch.as_deref())?;
            printer.result(&json!({ "items": items }), |out| items.iter().for_each(|item| write_done(out, item)));
        }
        Command::Release { ids, status, test, note, blocker } => {
            let items = commands::release(session, &Release { ids, status, remarks: Remarks { test, note, blocker } })?;
            printer.result(&json!({ "items": items }), |out| items.iter().for_each(|item| write_released(out, item)));
        }
        Command::Handoff { names, to, ttl } => {
            let changed = commands::handoff(session, &names, &to, ttl.ttl)?;
            let locks = changed.items.iter().filter_map(|item| Some((item.id.as_str(), item.lock.as_ref()?.expires)));
            let claims = changed.claims.iter().map(|claim| (claim.pattern.as_str(), claim.expires));
            printer.result(&changed, |out| {
                for (name, expires) in locks.chain(claims) {
                    out.labelled(GOOD, "handed off", format!("{name} to {to}, until {expires}"));
                }
            });
        }
        Command::Override { names, reason, of, yes } => {
            if !yes && !std::io::stdin().is_terminal() {
                let why = "breaking someone's lock is a person's decision, and there is no terminal to ask at";
                return Err(Error::usage(why).hint("If you are that person, add --yes."));
            }
            let confirm = |victims: &[Victim]| if yes { Ok(()) } else { ask(victims) };
            let broken = commands::override_holds(session, &Override { names, of, reason }, confirm)?;
            let freed = broken.iter().map(|victim| format!("{}, which {} held", victim.name, victim.holder));
            printer.result(&json!({ "overridden": broken }), |out| {
                freed.for_each(|text| out.labelled(GOOD, "freed", text))
            });
        }
    }
    Ok(Exit::DONE)
}

fn ask(victims: &[Victim]) -> Result<()> {
    output::aside(|out| {
        for Victim { name, holder, expires, .. } in victims {
            out.line(format!("{name} is held by {holder} until {expires}."));
        }
        out.line("Break the hold? Its holder may be at work on it. [y/N]");
    });
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).context("read the answer")?;
    let is_confirmed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
    if is_confirmed { Ok(()) } else { Err(Error::usage("not confirmed, so nothing changed")) }
}

fn print_acquired(printer: Printer, acquired: &Acquired) {
    printer.result(&acquired.with_first_item(), |out| write_acquired(out, acquired));
}

pub fn write_acquired(out: &mut Lines, acquired: &Acquired) {
    for item in &acquired.items {
        let verb = if acquired.already_held.contains(&item.id) { "already yours" } else { "acquired" };
        out.labelled(GOOD, verb, format!("{}{}: {}", item.id, held(item), item.title));
    }
    acquired.takeovers.iter().for_each(|takeover| out.line(takeover.to_string()));
    if let Some(worktree) = &acquired.worktree {
        let (branch, path) = (&worktree.branch, shell_word(worktree.path.as_str()));
        out.line(format!("Work on the branch {branch}, in its own worktree:\n  cd {path}"));
    }
}

fn held(item: &ItemReport) -> String {
    item.lock.as_ref().map(|lock| format!(" for {} until {}", lock.holder, lock.expires)).unwrap_or_default()
}

fn write_done(out: &mut Lines, ItemReport { id, title, status, .. }: &ItemReport) {
    match status {
        Status::Done => out.labelled(GOOD, "done", format!("{id}: {title}")),
        _ => out.labelled(GOOD, "finished", format!("{id}: under-review until its branch lands, then done")),
    }
}

pub fn write_released(out: &mut Lines, item: &ItemReport) {
    let status = if item.status == Status::Unset { String::new() } else { format!(" as {}", item.status) };
    out.labelled(GOOD, "released", format!("{}{status}", item.id));
}

fn write_refreshed(out: &mut Lines, changed: &Changed) {
    changed.items.iter().for_each(|item| out.labelled(GOOD, "refreshed", format!("{}{}", item.id, held(item))));
    super::claiming::write_claims(out, "refreshed", &changed.claims);
    if changed.items.is_empty() && changed.claims.is_empty() {
        out.line(if is_in_hook() { "Nothing was refreshed." } else { "You hold no lock or claim." });
    }
}
