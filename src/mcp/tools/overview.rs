//! Joining and looking around.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::commands::{self, Freshness};
use crate::mcp::arguments::said;
use crate::mcp::call::Call;
use crate::mcp::trim::USUAL_LIMIT;
use crate::reports::log::{self, LogRequest};
use crate::reports::{self, Listing, StatusReport};
use crate::values::{Error, Holder, Result};

/// Call this first, once; each subagent too. Pass the `session` that it returns to every tool. After a restart, the same
/// name gets your locks back.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Join {
    /// Such as claude or reviewer
    name: Option<String>,
    /// What you are here to do
    intent: Option<String>,
}

pub fn join(call: &mut Call, given: Join) -> Result<Value> {
    let intent = said(given.intent).as_deref().map(commands::intent).transpose()?;
    let had_joined = call.session.is_some();
    let member = call.join(said(given.name).as_deref())?;
    if intent.is_some() {
        member.state().intent = intent;
    }
    // A new session's first heartbeat has just fetched.
    let seen = overview(call, Listing::Locked, Freshness::fetch_unless(!had_joined))?;
    let own = seen.items.iter().filter(|item| item.lock.as_ref().is_some_and(|lock| lock.holder == seen.holder));
    let mut answer = json!({
        "session": member.id,
        "holder": seen.holder,
        "intent": member.state().intent,
        "protocol": seen.protocol,
        "yours": own.map(|item| &item.id).collect::<Vec<_>>(),
        "items": seen.items,
        "claims": seen.claims,
        "conflicts": seen.conflicts,
    });
    if let Some(left_out) = seen.left_out {
        answer["left_out"] = json!(left_out);
    }
    Ok(answer)
}

/// Show who holds which items and paths, yours first, and files that are being edited in two checkouts.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Overview {
    /// Also items with no lock
    all: bool,
    /// Do not fetch
    offline: bool,
    /// Entries in each list; by default a few
    limit: Option<usize>,
}

pub fn status(call: &mut Call, given: Overview) -> Result<Value> {
    call.limit = given.limit;
    let listing = if given.all { Listing::All } else { Listing::Locked };
    Ok(json!(overview(call, listing, Freshness::fetch_unless(given.offline))?))
}

/// What the session holds comes first, since a result that is too large loses the ends of its lists.
fn overview(call: &Call, listing: Listing, freshness: Freshness) -> Result<StatusReport> {
    let seen = call.look(|session| reports::status(session, listing, freshness))?;
    let mut seen = seen.limited(call.limit.unwrap_or(USUAL_LIMIT));
    seen.items.sort_by_key(|item| item.lock.as_ref().map_or((true, true), |lock| (lock.holder != seen.holder, false)));
    seen.claims.sort_by_key(|claim| claim.holder != seen.holder);
    Ok(seen)
}

/// Show who held items and paths, and when: the latest events, oldest first.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    /// An ID or a path
    #[serde(alias = "item", alias = "pattern", alias = "path")]
    id: Option<String>,
    /// A holder
    by: Option<String>,
    /// Such as 2h, 7d or a date
    since: Option<String>,
    /// Add who was refused
    refusals: bool,
    /// Add each hold, from start to end
    timeline: bool,
    /// Add figures for each holder
    stats: bool,
    /// Do not fetch
    offline: bool,
    /// Entries in each list; by default a few
    limit: Option<usize>,
}

pub fn log(call: &mut Call, given: Log) -> Result<Value> {
    let Log { id, by, since, refusals, timeline, stats, offline, limit } = given;
    let since = said(since).map(|text| text.parse()).transpose().map_err(Error::usage)?;
    let (name, by) = (said(id), said(by).as_deref().map(Holder::as_typed));
    let request =
        LogRequest { name, by, since, refusals, timeline, stats, freshness: Freshness::fetch_unless(offline) };
    call.limit = limit;
    Ok(json!(call.look(|session| log::log(session, &request))?))
}
