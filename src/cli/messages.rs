//! The commands by which holders talk to each other.

use clap::Subcommand;

use super::output::{Exit, GOOD, Printer};
use crate::commands::{self, Freshness, Selection, Session};
use crate::values::Result;
use crate::values::text::some_of;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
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
