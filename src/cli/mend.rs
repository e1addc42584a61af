//! `mend`.

use clap::Subcommand;

use super::output::{CAUTION, Exit, GOOD, Lines, Printer, STRONG};
use crate::commands::Session;
use crate::driver::mend::{Report, mend};
use crate::git::short;
use crate::values::text::some_of;
use crate::values::{Kind, Result};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Merge the trunk into branches whose only conflicts are in the backlog
    #[command(
        after_help = "It checks nothing out and rewrites no commit. Name only branches that are aimed at the trunk.
It exits 1 if it had to leave a branch, and 4 if the remote denied a push.

Examples:
  backlock mend --push          every request that can only be for the trunk
  backlock mend export --push   this branch
  backlock mend export          make the merge commit, and push nothing"
    )]
    Mend {
        /// Branches of the remote [default: those with a pull or merge request]
        #[arg(value_name = "BRANCH")]
        branches: Vec<String>,
        /// Push each merge commit to its branch
        #[arg(long)]
        push: bool,
    },
}

pub fn run(Command::Mend { branches, push }: Command, session: &Session, printer: Printer) -> Result<Exit> {
    let report = mend(session, &branches, push)?;
    printer.result(&report, |out| write_report(out, &report));
    if report.left.iter().any(|each| each.denied) {
        return Ok(Exit(Kind::Denied.exit_code()));
    }
    Ok(Exit::broken_if(!report.left.is_empty()))
}

fn write_report(out: &mut Lines, Report { trunk, pushed, merges, clean, landed, left, .. }: &Report) {
    for merge in merges {
        let (branch, commit) = (&merge.branch, short(merge.commit));
        match pushed {
            true => out.labelled(GOOD, "mended", format!("{branch}: merged {trunk} into it as {commit}, and pushed")),
            false => out.labelled(GOOD, "can mend", format!("{branch}: {commit} merges {trunk} into it")),
        }
        merge.decisions.iter().for_each(|each| out.line(format!("  {}: {}", each.item, each.reason)));
    }
    for each in left {
        out.labelled(CAUTION, "left", format!("{}: {}", each.branch, each.reason));
        out.labelled(STRONG, "  hint:", &each.hint);
    }
    if !landed.is_empty() {
        out.line(format!("Already landed on {trunk}: {}.", some_of(landed, 10)));
    }
    if !clean.is_empty() {
        out.line(format!("No conflict with {trunk}: {}.", some_of(clean, 10)));
    } else if merges.is_empty() && landed.is_empty() && left.is_empty() {
        out.line("No branch has a pull or merge request. Name one: `backlock mend BRANCH`.");
    }
    if !pushed && !merges.is_empty() {
        out.line("No branch has moved. Add --push, or run `git merge --ff-only COMMIT` on the branch.");
    }
}
