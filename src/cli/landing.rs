//! `land`, and the options that `run --next --land` shares with it.

use clap::{Args, Subcommand};

use super::live::{Live, Row};
use super::output::{BAD, CAUTION, Exit, GOOD, Lines, Printer, STRONG, complain};
use crate::commands::{Aside, Session};
use crate::fleet::last_lines;
use crate::land::{self, Landed, Landing, News};
use crate::store::settings::GitName;
use crate::values::text::{count, some_of};
use crate::values::{ItemId, Result, Span};

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// The shell command that must pass before anything lands [default: `git config backlock.test`]
    #[arg(long, value_name = "COMMAND")]
    pub test: Option<String>,
    /// Land each item as one plain commit, in place of a merge commit
    #[arg(long)]
    pub squash: bool,
    /// The branch of the remote to read tasks from, start work from and land on [default: the trunk]
    #[arg(long, value_name = "BRANCH")]
    pub base: Option<GitName>,
    /// End a command or a test that runs longer [default: one that is silent and changes no file for a ttl]
    #[arg(long, value_name = "TIME")]
    pub timeout: Option<Span>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Merge the work that was handed in, test it, and push what passes (shared-ref only)
    #[command(
        after_help = "Every tip that it pushes has passed the test, which runs in a scratch worktree. Your checkout \
is untouched. It exits 1 if it had to leave something, and 4 if the host denies the push.

Examples:
  backlock land --test 'make test'
  backlock land BL-0428 --squash --base release-2"
    )]
    Land {
        /// The items [default: all that wait]
        #[arg(value_name = "ID")]
        ids: Vec<ItemId>,
        #[command(flatten)]
        options: Options,
    },
}

pub fn run(Command::Land { ids, options }: Command, session: &Session, printer: Printer) -> Result<Exit> {
    let Options { test, squash, base, timeout } = options;
    let lander = Landing { test, squash }.lander(session.repo, timeout, None)?;
    let repo = land::on_base(session, base.as_ref())?;
    let report = Live::during(|live| {
        let is_stopped = || live.is_stopped();
        let listener = |aside: &Aside| match aside {
            Aside::Warning(text) => live.say(|out| out.warning(text)),
            Aside::Note(_) => {}
        };
        let session = Session::new(&repo, session.me.clone(), &listener).until(&is_stopped);
        land::land(&session, &lander, &ids, &|news| {
            if matches!(news, News::Testing(_) | News::Waiting(_)) {
                show(live, &news);
            }
        })
    })?;
    printer.result(&report, |out| write_report(out, &report));
    Ok(report.error.as_ref().map_or(Exit::broken_if(!report.left.is_empty()), complain))
}

pub fn show(live: &Live, news: &News) {
    let row = Row::Landing;
    let doing = match news {
        News::Landed(id) => return live.say(|out| out.labelled(GOOD, &format!("{row} landed"), id.as_str())),
        News::Left(left) => {
            let text = format!("{}: {}", left.item, left.reason);
            return live.say(|out| out.labelled(BAD, &format!("{row} left"), text));
        }
        News::Testing([]) => "testing the base by itself".into(),
        News::Testing(ids) => format!("testing {}", some_of(*ids, 8)),
        News::Waiting(Some(holder)) => format!("waiting while {holder} has the turn"),
        News::Waiting(None) => "waiting while another command lands from this clone".into(),
    };
    if live.begin(row, doing.clone(), None) {
        live.say(|out| out.labelled(STRONG, &row.to_string(), doing));
    }
}

fn write_report(out: &mut Lines, report: &Landed) {
    report.landed.iter().for_each(|id| out.labelled(GOOD, "landed", id.as_str()));
    for left in &report.left {
        out.labelled(CAUTION, "left", format!("{}: {}", left.item, left.reason));
        for (_, log) in report.logs.iter().filter(|(id, _)| *id == left.item) {
            last_lines(log, 10).iter().for_each(|line| out.line(format!("    | {line}")));
        }
    }
    out.line(match report.landed.len() + report.left.len() {
        0 => "Nothing waits to land.".into(),
        all => format!("Landed {} of {}.", report.landed.len(), count(all, "item")),
    });
}
