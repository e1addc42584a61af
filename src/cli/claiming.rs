//! The commands that claim paths and publish presence.

use clap::Subcommand;
use serde_json::json;

use super::output::{self, Exit, GOOD, Lines, Printer};
use super::session::{Ttl, Wait, stop_signals};
use crate::commands::{self, ClaimReport, ClaimRequest, Session};
use crate::values::Result;
use crate::values::text::count;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Tell others which paths you are about to edit: all of them, or none
    #[command(
        after_help = "A claim is advisory: it refuses an overlapping claim, never a write. `*` and `?` stay within a \
folder and `**` crosses folders; put them in quotes.

Examples:
  backlock claim src/api README.md --intent 'add paging'
  backlock claim 'src/**/*.test.ts' --ttl 1h --wait"
    )]
    Claim {
        /// Files, folders or globs, from the current folder
        #[arg(required = true, value_name = "PATTERN")]
        patterns: Vec<String>,
        #[command(flatten)]
        ttl: Ttl,
        /// What you mean to do; whoever is refused reads it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        intent: Option<String>,
        #[command(flatten)]
        wait: Wait,
    },
    /// Give up claims
    #[command(after_help = "Examples:
  backlock unclaim src/api
  backlock unclaim --all")]
    Unclaim {
        /// Patterns, as you claimed them
        #[arg(required_unless_present = "all", conflicts_with = "all", value_name = "PATTERN")]
        patterns: Vec<String>,
        /// Every claim of yours
        #[arg(long)]
        all: bool,
    },
    /// Publish that you are alive, and the names of this checkout's dirty files
    #[command(after_help = "Once you have sent one, your claims lapse if you stay silent for `offline-after` (5m).

Examples:
  backlock heartbeat &        until it is stopped
  backlock heartbeat --once")]
    Heartbeat {
        /// Send one and exit
        #[arg(long)]
        once: bool,
    },
}

pub fn run(command: Command, session: &Session, printer: Printer) -> Result<Exit> {
    match command {
        Command::Claim { patterns, ttl, intent, wait } => {
            let claims = commands::claim(session, &ClaimRequest { patterns, ttl: ttl.ttl, intent, wait: wait.wait })?;
            printer.result(&json!({ "claims": claims }), |out| write_claims(out, "claimed", &claims));
        }
        Command::Unclaim { patterns, .. } => {
            let claims = commands::unclaim(session, &patterns)?;
            printer.result(&json!({ "claims": claims }), |out| {
                claims.iter().for_each(|claim| out.labelled(GOOD, "unclaimed", claim.pattern.as_str()));
                if claims.is_empty() {
                    out.line("You hold no claim.");
                }
            });
        }
        Command::Heartbeat { once } => {
            let stop = (!once).then(stop_signals).transpose()?;
            let mut beat = commands::heartbeat(session)?;
            if let Some(stop) = stop {
                let (holder, pause) = (&beat.holder, beat.interval.as_secs_f32());
                output::aside(|out| {
                    out.line(format!("Sending a heartbeat for {holder} every {pause}s; Ctrl-C stops."))
                });
                beat = commands::keep_beating(session, beat, &stop)?;
            }
            let sent = format!("of {} at {}, with {}", beat.holder, beat.at, count(beat.dirty, "dirty path"));
            printer.result(&beat, |out| out.labelled(GOOD, "heartbeat", sent));
        }
    }
    Ok(Exit::DONE)
}

pub fn write_claims(out: &mut Lines, verb: &str, claims: &[ClaimReport]) {
    for claim in claims {
        out.labelled(GOOD, verb, format!("{} for {} until {}", claim.pattern, claim.holder, claim.expires));
    }
}
