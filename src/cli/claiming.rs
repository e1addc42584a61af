//! The commands that tell other holders something: claims, heartbeats and messages.

use clap::Subcommand;
use serde_json::json;

use super::output::{self, Exit, GOOD, Lines, Printer};
use super::session::{Ttl, Wait, stop_signals};
use crate::commands::{self, ClaimReport, ClaimRequest, Freshness, Selection, Session};
use crate::values::Result;
use crate::values::text::{count, some_of};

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
    /// Send a short message to a holder, or to whoever holds an item or a path
    #[command(after_help = "It arrives once, with their next command, and expires after a day. Everyone who can read \
the remote can read it.

Examples:
  backlock say 'How long will you be?' --to BL-0428
  backlock say 'I need login.rs for ten minutes' --to src/api/login.rs
  backlock say 'It is yours' --to ann-laptop")]
    Say {
        /// At most 1,000 bytes
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// A holder, an item or a path
        #[arg(long, value_name = "HOLDER|ID|PATH")]
        to: String,
    },
    /// Show what others have said to you, and who was blocked by your locks and claims
    #[command(after_help = "Examples:
  backlock inbox
  backlock inbox --all")]
    Inbox {
        /// Also what you have been shown already, until it expires
        #[arg(long)]
        all: bool,
        /// Do not fetch first
        #[arg(long)]
        offline: bool,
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
                let pause = beat.interval.as_secs_f32();
                let note = format!("Sending a heartbeat for {} every {pause}s; Ctrl-C stops.", beat.holder);
                output::aside(|out| out.line(note));
                beat = commands::keep_beating(session, beat, &stop)?;
            }
            let sent = format!("of {} at {}, with {}", beat.holder, beat.at, count(beat.dirty, "dirty path"));
            printer.result(&beat, |out| out.labelled(GOOD, "heartbeat", sent));
        }
        Command::Say { text, to } => {
            let sent = commands::say(session, &text, &to)?;
            printer.result(&sent, |out| {
                let about = sent.about.as_ref().map(|about| format!(" about {about}")).unwrap_or_default();
                out.labelled(GOOD, "sent", format!("to {}{about}", some_of(&sent.to, 10)));
            });
        }
        Command::Inbox { all, offline } => {
            let selection = if all { Selection::All } else { Selection::Unread };
            let inbox = commands::inbox(session, Freshness::fetch_unless(offline), selection)?;
            printer.result(&inbox, |out| {
                inbox.lines().iter().for_each(|line| out.line(line));
                if inbox.is_empty() {
                    out.line(format!("No {}message for {}.", if all { "" } else { "new " }, session.me.holder));
                }
            });
        }
    }
    Ok(Exit::DONE)
}

pub fn write_claims(out: &mut Lines, verb: &str, claims: &[ClaimReport]) {
    for claim in claims {
        out.labelled(GOOD, verb, format!("{} for {} until {}", claim.pattern, claim.holder, claim.expires));
    }
}
