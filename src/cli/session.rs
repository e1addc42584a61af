//! What the commands have in common: some options, their input, their holder and the signals that stop them.

use std::io::Read;
use std::sync::mpsc::{Receiver, channel};

use clap::Args;

use super::output::{self, Exit, Printer};
use crate::commands::{Aside, Session};
use crate::git::Repo;
use crate::store::identity::{Identity, names_of_caller};
use crate::values::{Context, Error, Holder, Result, Span, Status};

#[derive(Args)]
pub struct Ttl {
    /// How long it lasts, such as 30m or 4h [default: 2h for a lock, 30m for a claim, or as .backlock.toml says]
    #[arg(long, value_name = "TIME")]
    pub ttl: Option<Span>,
}

#[derive(Args)]
pub struct Wait {
    /// If someone else holds it, keep trying for this long; 10m if no TIME is given
    #[arg(long, value_name = "TIME", num_args = 0..=1, default_missing_value = "10m")]
    pub wait: Option<Span>,
}

pub fn status(text: &str) -> Result<String, &'static str> {
    (Status::parse(text) != Status::Unset).then(|| text.to_owned()).ok_or("a Status is a word such as ready or done")
}

pub fn standard_input() -> Result<String> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).context("read standard input")?;
    Ok(String::from_utf8_lossy(&input).into_owned())
}

pub fn tell(aside: &Aside) {
    match aside {
        Aside::Note(text) => output::aside(|out| out.line(text)),
        Aside::Warning(text) => output::warn(text),
    }
}

/// Runs a command as a holder, whose messages arrive with its result or its failure.
pub fn with_session<C>(
    holder: Option<Holder>,
    printer: Printer,
    command: C,
    run: impl FnOnce(C, &Session, Printer) -> Result<Exit>,
) -> Result<Exit> {
    let repo = Repo::discover()?;
    let session = Session::new(&repo, Identity::of(&repo, holder)?, &tell);
    let printer = Printer { reader: Some(&session), ..printer };
    Ok(run(command, &session, printer).unwrap_or_else(|error| printer.failure(&with_own_name_hint(&session, error))))
}

/// An agent that has moved into a worktree goes by another name there.
fn with_own_name_hint(session: &Session, error: Error) -> Error {
    let Some(holder) = error.holder.clone() else { return error };
    let has = |names: Result<Vec<Holder>>| names.is_ok_and(|names| names.contains(&holder));
    if !has(names_of_caller(session.repo, &session.me)) || has(session.me.names(session.repo)) {
        return error;
    }
    error.hint(format!(
        "If you took it before you moved into this worktree, add `--holder {holder}`. Otherwise leave it."
    ))
}

/// Gets a message for each Ctrl-C or request to terminate, and for a hangup unless `nohup` has it ignored.
pub fn stop_signals() -> Result<Receiver<()>> {
    let (sender, receiver) = channel();
    let stop = move || sender.send(()).unwrap_or_default();
    // No safe call tells whether a signal is ignored, but a child inherits that. ctrlc would listen for it regardless.
    #[cfg(unix)]
    if std::process::Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).output().is_ok_and(|sh| sh.status.success()) {
        use signal_hook::consts::{SIGINT, SIGTERM};
        let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]).context("listen for signals")?;
        std::thread::spawn(move || signals.forever().for_each(|_| stop()));
        return Ok(receiver);
    }
    ctrlc::set_handler(stop).context("listen for signals")?;
    Ok(receiver)
}
