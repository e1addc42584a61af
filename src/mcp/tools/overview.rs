//! Joining and looking around.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
use crate::commands::{self, Freshness};
use crate::mcp::arguments::said;
use crate::mcp::call::Call;
use crate::mcp::trim::USUAL_LIMIT;
use crate::reports::log::{self, LogRequest};
use crate::reports::{self, Listing, StatusReport};
use crate::values::{Error, Holder, Result};

/// Call this first, once; each subagent too. Pass the `session` that it returns to every tool. After a restart, the same
/// name gets your locks back.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Join {
    /// Such as claude or reviewer
    name: String,
    /// What you are here to do
    intent: String,
}

impl Tool for Join {
    const NAME: &str = "join";
    const STARTS_SESSION: bool = true;
    const CWD: Option<&str> = Some("Your worktree, if not the project's folder");

    fn run(self, call: &mut Call) -> Result<Value> {
        let intent = said(self.intent).as_deref().map(commands::intent).transpose()?;
        let had_joined = call.has_joined();
        let state = call.join(said(self.name).as_deref())?;
        intent.into_iter().for_each(|intent| call.set_intent(intent));
        // A new session's first heartbeat has just fetched.
        let seen = overview(call, Listing::Locked, Freshness::fetch_unless(!had_joined))?;
        let is_own = |holder: &Holder| *holder == seen.holder;
        let own = seen.items.iter().filter(|item| item.lock.as_ref().is_some_and(|lock| is_own(&lock.holder)));
        let mut answer = json!({
            "session": state.id,
            "holder": seen.holder,
            "intent": call.intent(),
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
    #[schemars(with = "usize")]
    limit: Option<usize>,
}

impl Tool for Overview {
    const NAME: &str = "status";
    const ONLY_READS: bool = true;

    fn run(self, call: &mut Call) -> Result<Value> {
        call.limit = self.limit;
        let listing = if self.all { Listing::All } else { Listing::Locked };
        Ok(json!(overview(call, listing, Freshness::fetch_unless(self.offline))?))
    }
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
    id: String,
    /// A holder
    by: String,
    /// Such as 2h, 7d or a date
    since: String,
    /// Add who was refused
    refusals: bool,
    /// Add each hold, from start to end
    timeline: bool,
    /// Add figures for each holder
    stats: bool,
    /// Do not fetch
    offline: bool,
    /// Entries in each list; by default a few
    #[schemars(with = "usize")]
    limit: Option<usize>,
}

impl Tool for Log {
    const NAME: &str = "log";
    const ONLY_READS: bool = true;

    fn run(self, call: &mut Call) -> Result<Value> {
        let request = LogRequest {
            since: said(self.since).map(|text| text.parse()).transpose().map_err(Error::usage)?,
            name: said(self.id),
            by: said(self.by).as_deref().map(Holder::as_typed),
            refusals: self.refusals,
            timeline: self.timeline,
            stats: self.stats,
            freshness: Freshness::fetch_unless(self.offline),
        };
        call.limit = self.limit;
        Ok(json!(call.look(|session| log::log(session, &request))?))
    }
}
