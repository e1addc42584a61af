//! The merge driver, and the commands that finish a merge: `mend`, `resolve` and `renumber`.

use camino::Utf8PathBuf;
use clap::Subcommand;

use super::output::{self, BAD, CAUTION, Exit, GOOD, Lines, Printer, STRONG};
use super::session::with_session;
use crate::driver::mend::{self, mend};
use crate::driver::{self, Renumbered, Report, Request, Resolution, Resolved};
use crate::git::{Repo, short};
use crate::merge::{DecisionKind, Sides};
use crate::values::text::{count, some_of};
use crate::values::{Holder, ItemId, Kind, Result};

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
    /// Merge the backlog files of a merge that stopped without the driver
    #[command(after_help = "Examples:
  backlock resolve                      every conflicted backlog file
  backlock resolve backlog/BACKLOG.md   only this one")]
    Resolve {
        /// The conflicted files to merge [default: all]
        #[arg(value_name = "FILE")]
        files: Vec<Utf8PathBuf>,
    },
    /// Give a fresh ID to the later-filed of two items that share one
    #[command(after_help = "Examples:
  backlock renumber BL-0428   in a merge conflict, or at any time after it")]
    Renumber {
        /// The ID that two items have
        id: ItemId,
    },
    /// What git calls for a file with `merge=backlock`
    #[command(hide = true)]
    MergeDriver {
        // Git's `%O %A %B %L %P %X %Y %S`.
        base: Utf8PathBuf,
        ours: Utf8PathBuf,
        theirs: Utf8PathBuf,
        marker_size: usize,
        path: Utf8PathBuf,
        our_label: Option<String>,
        their_label: Option<String>,
        base_label: Option<String>,
    },
}

pub fn run(command: Command, holder: Option<Holder>, printer: Printer) -> Result<Exit> {
    match command {
        Command::Mend { branches, push } => with_session(holder, printer, branches, |branches, session, printer| {
            let report = mend(session, &branches, push)?;
            printer.result(&report, |out| write_mended(out, &report));
            let is_denied = report.left.iter().any(|each| each.denied);
            Ok(if is_denied { Exit(Kind::Denied.exit_code()) } else { Exit::broken_if(!report.left.is_empty()) })
        }),
        Command::Resolve { files } => run_resolve(&files, printer),
        Command::Renumber { id } => with_session(holder, printer, id, |id, session, printer| {
            let done = driver::renumber(session, &id)?;
            printer.result(&done, |out| write_renumbered(out, &done, session.repo));
            Ok(Exit::DONE)
        }),
        Command::MergeDriver { base, ours, theirs, marker_size, path, our_label, their_label, base_label } => {
            // An older git passes the placeholders that it does not know as they are.
            let labels = Sides { base: base_label, ours: our_label, theirs: their_label }
                .map(|label| label.filter(|label| !matches!(label.as_str(), "%X" | "%Y" | "%S")));
            let report = driver::drive(&Request { files: Sides { base, ours, theirs }, marker_size, path, labels })?;
            output::aside(|out| {
                write_decisions(out, &report);
                if report.decisions.iter().any(|decision| decision.kind == DecisionKind::Removed) {
                    out.hint("If it was archived, `backlock resolve` takes the change to the archive.");
                }
            });
            Ok(Exit::broken_if(report.conflicts > 0))
        }
    }
}

fn write_mended(out: &mut Lines, report: &mend::Report) {
    let mend::Report { trunk, pushed, merges, clean, landed, left, .. } = report;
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

fn write_decisions(out: &mut Lines, report: &Report) {
    if let Some(why) = &report.fallback {
        out.labelled(CAUTION, "backlock:", format!("git merged {} line by line, because {why}", report.file));
    }
    for decision in &report.decisions {
        let (item, reason) = (&decision.item, &decision.reason);
        match decision.kind {
            DecisionKind::Settled => out.labelled(STRONG, "backlock:", format!("{item}: {reason}")),
            _ => out.labelled(BAD, "backlock:", format!("{item}: conflict: {reason}")),
        }
        if decision.kind == DecisionKind::FiledTwice {
            out.hint(format!("`backlock renumber {}` gives the later one a fresh ID.", item.typed()));
        }
    }
}

fn run_resolve(files: &[Utf8PathBuf], printer: Printer) -> Result<Exit> {
    let resolved = driver::resolve(&Repo::discover()?, files)?;
    output::aside(|out| resolved.iter().for_each(|each| write_decisions(out, &each.report)));
    printer.result(&serde_json::json!({ "files": resolved }), |out| {
        resolved.iter().for_each(|each| write_resolution(out, each));
        if resolved.is_empty() {
            out.line("No backlog file is in conflict.");
        }
    });
    output::aside(|out| {
        for Resolved { report, resolution } in &resolved {
            if let Resolution::Refused { reason, hint } = resolution {
                out.labelled(CAUTION, "refused:", format!("{}: {reason}", report.file));
                out.hint(hint);
            }
        }
    });
    Ok(Exit::broken_if(resolved.iter().any(|each| each.report.conflicts > 0)))
}

fn write_resolution(out: &mut Lines, Resolved { report, resolution }: &Resolved) {
    match resolution {
        Resolution::Staged => out.labelled(GOOD, "resolved", format!("{}, and staged it", report.file)),
        Resolution::Conflicted => {
            let left = count(report.conflicts, "conflict");
            out.labelled(CAUTION, "merged", format!("{} except for {left}; edit it, then `git add` it", report.file));
        }
        Resolution::Refused { .. } => {}
    }
}

fn write_renumbered(out: &mut Lines, done: &Renumbered, repo: &Repo) {
    let Renumbered { old, new, title, file, .. } = done;
    out.labelled(GOOD, "renumbered", format!("{old} \"{title}\" to {new}, in {file}"));
    if !done.dependents.is_empty() {
        out.labelled(GOOD, "mended", format!("the Deps of {}", some_of(&done.dependents, usize::MAX)));
    }
    if !done.mentions.is_empty() {
        out.line(format!("These still say {old}, and may mean either item:"));
    }
    for mention in &done.mentions {
        out.line(format!("  {}:{}: {}", mention.file, mention.line, mention.text));
    }
    for file in &done.conflicted {
        out.line(format!("{file} still has conflicts; settle those first."));
    }
    let add = output::git_add(done.changed.iter().map(|file| repo.path_as_typed(file)));
    out.line(format!("Next: {}", add.unwrap_or_default()));
}
