//! Joining, looking around and filing.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
use crate::backlog::{Draft, ItemId};
use crate::error::Result;
use crate::lock::Holder;
use crate::log::{self, LogRequest, Section};
use crate::mcp::agent::Call;
use crate::mcp::arguments::{list, said, stated};
use crate::protocol::{self, Aside, Filing, Freshness, Listing};

/// Step 1: call this once, before any other tool. It gives this session a holder of its own, the name on your locks and
/// claims, and shows who holds what. Then pick work with `next` or `acquire`, or announce new work with `new`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Join {
    /// A short name for you, such as "claude" or "reviewer"
    #[serde(default)]
    name: String,
    /// What you are here to do, in a sentence. Whoever runs into your claims reads it
    #[serde(default)]
    intent: String,
}

impl Tool for Join {
    const NAME: &str = "join";

    fn run(self, call: &mut Call) -> Result<Value> {
        if !self.intent.is_empty() {
            call.agent.intent = Some(protocol::intent(&self.intent)?);
        }
        let had_joined = call.has_joined();
        let holder = call.join(Some(&self.name))?.me.holder;
        if had_joined {
            call.tell(Aside::Note(format!("this session had joined already, and stays {holder}")));
        }
        // The first heartbeat has just fetched.
        let seen = call.look(|session| protocol::status(session, Listing::Locked, freshness(!had_joined)))?;
        Ok(json!({
            "holder": holder,
            "intent": call.agent.intent,
            "protocol": seen.protocol,
            "items": seen.items,
            "claims": seen.claims,
            "conflicts": seen.conflicts,
        }))
    }
}

/// Show who holds which items and paths until when, and the files that are being edited in two checkouts at once. Call it
/// at any time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Overview {
    /// List every item, not only the locked ones
    #[serde(default)]
    all: bool,
    /// Do not fetch; show the last known state
    #[serde(default)]
    offline: bool,
}

impl Tool for Overview {
    const NAME: &str = "status";
    const ONLY_READS: bool = true;

    fn run(self, call: &mut Call) -> Result<Value> {
        let listing = if self.all { Listing::All } else { Listing::Locked };
        Ok(json!(call.look(|session| protocol::status(session, listing, freshness(self.offline)))?))
    }
}

/// Step 2, for work that has no item: announce it by filing one under a fresh ID. It is written to the working file;
/// commit it, then `acquire` it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct New {
    /// One line that says what the work is
    title: String,
    /// The backlog file; needed if there are several
    #[serde(default)]
    file: String,
    /// Its Status: backlog (the default) or ready
    #[serde(default)]
    status: String,
    /// P0 to P3
    #[serde(default)]
    priority: String,
    /// XS, S, M, L or XL
    #[serde(default)]
    effort: String,
    /// The IDs of the items that must be done first
    #[serde(default, deserialize_with = "list")]
    deps: Vec<String>,
    /// Its text, in Markdown
    #[serde(default)]
    body: String,
}

impl Tool for New {
    const NAME: &str = "new";

    fn run(self, call: &mut Call) -> Result<Value> {
        let deps = self.deps.iter().flat_map(|each| each.split(',')).map(str::trim).filter(|id| !id.is_empty());
        let draft = Draft {
            title: self.title,
            status: stated(self.status),
            priority: said(self.priority),
            effort: said(self.effort),
            deps: deps.map(ItemId::new).collect(),
            body: self.body,
        };
        let filing = Filing { file: said(self.file).map(Into::into), draft };
        Ok(json!({ "item": call.act(|session| protocol::file(session, &filing))?.item }))
    }
}

/// Show who held an item or a path and when, oldest first. Call it at any time, for instance to learn who worked on an
/// item before you.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Log {
    /// Only this item, or the claims that cover this path or pattern
    #[serde(default, alias = "item", alias = "pattern", alias = "path")]
    id: String,
    /// Only what this holder did or had a part in
    #[serde(default)]
    by: String,
    /// Add who was refused, and what they were told
    #[serde(default)]
    refusals: bool,
    /// Add each hold, with its start and its end
    #[serde(default)]
    timeline: bool,
    /// Add each holder's hold times, expiries, forgotten releases and collisions
    #[serde(default)]
    stats: bool,
    /// Do not fetch; show the last known state
    #[serde(default)]
    offline: bool,
    /// How many of the latest events, holds and refusals to show; 100 by default
    #[serde(default)]
    #[schemars(with = "usize")]
    limit: Option<usize>,
}

impl Tool for Log {
    const NAME: &str = "log";
    const ONLY_READS: bool = true;

    fn run(self, call: &mut Call) -> Result<Value> {
        let asked =
            [(self.refusals, Section::Refusals), (self.timeline, Section::Timeline), (self.stats, Section::Stats)];
        let request = LogRequest {
            name: said(self.id),
            by: said(self.by).as_deref().map(Holder::as_typed),
            sections: asked.into_iter().filter_map(|(is_asked, section)| is_asked.then_some(section)).collect(),
            freshness: freshness(self.offline),
        };
        let mut report = call.look(|session| log::log(session, &request))?;
        // A whole history would crowd everything else out of a model's context.
        let limit = self.limit.unwrap_or(100);
        let left_out = keep_last(&mut report.events, limit)
            + report.holds.as_mut().map_or(0, |holds| keep_last(holds, limit))
            + report.refusals.as_mut().map_or(0, |refusals| keep_last(refusals, limit));
        if left_out > 0 {
            call.tell(Aside::Note(format!("earlier entries are left out ({left_out}); a higher `limit` shows them")));
        }
        Ok(json!(report))
    }
}

/// Gives the number that were dropped.
fn keep_last<T>(all: &mut Vec<T>, most: usize) -> usize {
    all.drain(..all.len().saturating_sub(most)).count()
}

fn freshness(offline: bool) -> Freshness {
    if offline { Freshness::Offline } else { Freshness::Fetch }
}
