//! `show`: all that someone needs to know of one item before they work on it.

use std::fmt::Write;

use itertools::Itertools;
use serde::Serialize;

use crate::commands::locks::takeover::{self, EarlierHold};
use crate::commands::{Freshness, Session, fetch};
use crate::model::{Base, ItemReport, ItemState, Reason, StatusReason};
use crate::observe::{Scope, Snapshot};
use crate::values::{ItemId, Result, Status};

#[derive(Debug, Serialize)]
pub struct Shown {
    /// With its text.
    #[serde(flatten)]
    pub item: ItemReport,
    /// Why it has its Status, unless the trunk's file says so of an open item.
    pub why: Option<String>,
    /// What someone who takes it up should hear first.
    pub cautions: Vec<String>,
    /// The items that must be done first.
    pub waits_for: Vec<ItemId>,
    /// Why `next` passes it over, if its Status and its lock do not say.
    pub not_offered: Option<String>,
    /// The earlier holders who left a branch that the trunk lacks, the last first.
    pub earlier: Vec<EarlierHold>,
    /// Why each try at it failed, the oldest first.
    pub failed: Vec<String>,
    /// Why the work that is handed in did not land.
    pub stuck: Option<String>,
}

pub fn show(session: &Session, id: &ItemId, freshness: Freshness) -> Result<Shown> {
    let (view, _) = fetch::look(session, freshness)?;
    let snapshot = session.snapshot(&view, Scope::All)?;
    Shown::of(&snapshot, snapshot.own_item(id, &session.me.holder)?)
}

impl Shown {
    /// `snapshot` has all items.
    pub fn of(snapshot: &Snapshot, state: &ItemState) -> Result<Self> {
        let readiness = snapshot.readiness(Base::Checkout);
        let is_unsaid = |reason: &Reason| !matches!(reason, Reason::Held | Reason::OtherStatus(_));
        let doubt = state.placed().and_then(|placed| placed.entry.doubt.clone());
        let explain = |reason| match (reason, &doubt) {
            (Reason::InDoubt, Some(doubt)) => doubt.clone(),
            (reason, _) => reason.to_string(),
        };
        let reasons: Vec<String> =
            readiness.reasons(state, &Status::Ready).into_iter().filter(is_unsaid).map(explain).collect();
        let record = if state.status.is_closed() { None } else { state.record.as_ref() };
        let why = match snapshot.landed_on(state) {
            Some(base) => Some(format!("its work has landed on the branch {base}, which the trunk has yet to merge")),
            None if state.reason == StatusReason::TrunkFile && !state.status.is_closed() => None,
            None => Some(state.reason.to_string()),
        };
        Ok(Shown {
            item: snapshot.describe(state)?,
            why,
            failed: record.iter().flat_map(|record| &record.tries.failures).map(|each| each.reason.clone()).collect(),
            stuck: snapshot.stuck(state)?.map(|failure| failure.reason.clone()),
            cautions: state.cautions().map(|caution| format!("it {caution}")).collect(),
            waits_for: readiness.waits_for(state),
            not_offered: (!reasons.is_empty()).then(|| reasons.join("; ")),
            earlier: takeover::with_work(snapshot, state)?,
        })
    }

    /// As plain text, for a person or an agent to read.
    pub fn text(&self) -> String {
        let (item, content) = (&self.item, self.item.content.clone().unwrap_or_default());
        let mut facts = vec![("Status".to_owned(), item.status.to_string())];
        let mut add = |name: &str, value: Option<String>| facts.extend(value.map(|value| (name.to_owned(), value)));
        let holder = item.lock.as_ref().map(|lock| match lock.live {
            true => format!("{} until {}, {}", lock.holder, lock.expires, lock.place.located()),
            false => format!("none; the lock of {} expired at {}", lock.holder, lock.expires),
        });
        add("Why", self.why.clone());
        self.cautions.iter().for_each(|caution| add("Caution", Some(caution.clone())));
        (1..).zip(&self.failed).for_each(|(number, why)| add(&format!("Try {number} failed"), Some(why.clone())));
        add("Holder", holder);
        add("Blocker", content.blocker);
        add("Waits for", (!self.waits_for.is_empty()).then(|| self.waits_for.iter().join(", ")));
        add("Not offered", self.not_offered.clone());
        add("File", item.line.map(|line| format!("{}:{line}", item.file)));
        facts.extend(content.fields);
        let mut text = format!("{}: {}\n", item.id, item.title);
        facts.iter().for_each(|(name, value)| writeln!(text, "{name}: {value}").unwrap_or_default());
        let earlier = self.earlier.iter().map(ToString::to_string);
        for paragraph in [content.body].into_iter().chain(earlier).filter(|paragraph| !paragraph.is_empty()) {
            text += &format!("\n{paragraph}\n");
        }
        text
    }
}
