//! `log`: the audit trail as tables.

use clap::Args;
use itertools::Itertools;

use super::output::{Lines, Printer};
use super::timeline::{self, when};
use crate::commands::{Freshness, Session};
use crate::reports::log::{self, Event, EventKind, HoldEnd, HolderStats, LogReport, LogRequest, Since};
use crate::store::presence::Refusal;
use crate::values::{Holder, Result, Span};

#[derive(Args)]
pub struct Options {
    /// Only this item, or the claims that cover this path or pattern
    #[arg(value_name = "ID|PATTERN")]
    name: Option<String>,
    /// Only what this holder did or had a part in
    #[arg(long, value_name = "HOLDER", value_parser = |name: &str| Ok::<_, String>(Holder::as_typed(name)))]
    by: Option<Holder>,
    /// Only from then on: a length of time such as 2h or 7d, a day such as 2026-05-04, or a time
    #[arg(long, value_name = "WHEN")]
    since: Option<Since>,
    /// Show who was refused, and what they were told
    #[arg(long)]
    refusals: bool,
    /// Draw the holds along a time axis
    #[arg(long)]
    timeline: bool,
    /// Add up hold times, expiries, forgotten releases and collisions for each holder
    #[arg(long)]
    stats: bool,
    /// Do not fetch; show the last known state
    #[arg(long)]
    offline: bool,
}

pub fn run(options: Options, session: &Session, printer: Printer) -> Result<()> {
    let Options { name, by, since, refusals, timeline, stats, offline } = options;
    let freshness = Freshness::fetch_unless(offline);
    let report = log::log(session, &LogRequest { name, by, since, refusals, timeline, stats, freshness })?;
    printer.result(&report, |out| write(out, &report));
    Ok(())
}

fn write(out: &mut Lines, report: &LogReport) {
    let LogReport { events, refusals, holds, stats, .. } = report;
    let since = report.since.map(|since| format!(" since {}", when(since))).unwrap_or_default();
    let has_holds = holds.iter().any(|all| !all.is_empty()) || stats.iter().any(|all| !all.is_empty());
    if events.is_empty() && !has_holds && refusals.is_none() {
        return out.line(format!("No lock or claim has been recorded{since}."));
    }
    if let Some(holds) = holds {
        timeline::draw(out, holds, events, report.since);
    }
    if let Some(stats) = stats {
        out.paragraph();
        let header = ["HOLDER", "HOLDS", "TOTAL", "MEDIAN", "LONGEST", "EXPIRIES", "FORGOTTEN", "COLLISIONS"];
        out.table(&header, stats.iter().map(stats_row), &[]);
    }
    if let Some(refusals) = refusals {
        out.paragraph();
        match &refusals[..] {
            [] => out.line(format!("No refusal has been recorded{since}.")),
            _ => out.table(&["WHEN", "REFUSED", "WANTED", "WAS TOLD"], refusals.iter().map(refusal_row), &[]),
        }
    }
    if holds.is_none() && stats.is_none() && refusals.is_none() {
        out.table(&["WHEN", "EVENT", "ITEM", "HOLDER", "COMMIT", "DETAIL"], events.iter().map(event_row), &[]);
        if events.iter().any(|event| event.approximate) {
            out.line("A time marked ~ is an estimate: the commit that had it is not in this clone.");
        }
    }
}

fn event_row(event: &Event) -> Vec<String> {
    let Event { kind, item, holder, at, commit, .. } = event;
    let at = format!("{}{}", when(*at), if event.approximate { "~" } else { "" });
    vec![at, kind.to_string(), item.clone(), holder.to_string(), format!("{commit:.7}"), detail(event)]
}

fn detail(event: &Event) -> String {
    let other = event.other.as_ref().map(|other| match event.kind {
        EventKind::Collision => format!("while {other} held it"),
        EventKind::Takeover => format!("after {other}'s lock expired"),
        _ => format!("from {other}"),
    });
    let by = event.by.as_ref().filter(|by| Some(*by) != event.other.as_ref()).map(|by| format!("by {by}"));
    let until = event.expires.map(|expires| format!("until {expires}"));
    let blocker = event.ending.as_ref().and_then(|ending| ending.outcome.as_ref()?.blocker.as_ref());
    let words = event.reason.as_ref().or(event.intent.as_ref()).or(blocker).map(|words| format!("\"{words}\""));
    let parts = match ending(event) {
        ending if event.expires.is_none() => [ending, other, by, until, words],
        ending => [other, by, until, words, ending.map(|ending| format!("then {ending}"))],
    };
    parts.into_iter().flatten().join(", ")
}

/// `done after 45m`. A hold that ran out, or was lost or handed on, has no event of its own for that.
fn ending(event: &Event) -> Option<String> {
    let ending = event.ending.as_ref().filter(|ending| ending.end != HoldEnd::Live)?;
    Some(format!("{ending} after {}", Span::from_seconds(ending.held_seconds)))
}

fn refusal_row(refusal: &Refusal) -> Vec<String> {
    vec![when(refusal.at), refusal.holder.to_string(), refusal.wanted.clone(), refusal.message.clone()]
}

fn stats_row(stats: &HolderStats) -> Vec<String> {
    let times = [stats.total_seconds, stats.median_seconds, stats.longest_seconds].map(Span::from_seconds);
    let counts = [stats.expiries, stats.forgotten_releases, stats.collisions];
    let start = [stats.holder.to_string(), stats.holds.to_string()];
    [&start[..], &times.map(|time| time.to_string()), &counts.map(|count| count.to_string())].concat()
}
