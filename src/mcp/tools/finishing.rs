//! Giving up locks.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
use crate::commands::{self, Remarks};
use crate::mcp::arguments::{list, one_or_more, parsed, said, stated};
use crate::mcp::call::Call;
use crate::values::{Error, Holder, ItemId, Result, Span};

/// After your last commit, say that the work is finished. It frees the lock; the item is done once your branch lands.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Done {
    #[serde(alias = "id", alias = "item", alias = "items", deserialize_with = "one_or_more")]
    #[schemars(with = "Vec<String>")]
    ids: Vec<ItemId>,
    /// If several could have the work
    #[serde(default)]
    branch: String,
}

impl Tool for Done {
    const NAME: &str = "done";
    const CWD: Option<&str> = Some("The worktree with the work, if you have moved");

    fn run(self, call: &mut Call) -> Result<Value> {
        let branch = stated(self.branch);
        Ok(json!({ "items": call.act_on_own(|session| commands::done(session, &self.ids, branch.as_deref()))? }))
    }
}

/// Give up locks on work that is not done, and say where it stands. Locks outlast the session, so never skip this.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    #[serde(alias = "id", alias = "item", alias = "items", deserialize_with = "one_or_more")]
    #[schemars(with = "Vec<String>")]
    ids: Vec<ItemId>,
    /// to-be-tested or blocked; none if unfinished
    #[serde(default)]
    status: String,
    /// pass, or fail: and why
    #[serde(default)]
    test: String,
    /// For whoever comes next
    #[serde(default)]
    note: String,
    #[serde(default)]
    blocker: String,
}

impl Tool for Release {
    const NAME: &str = "release";

    fn run(self, call: &mut Call) -> Result<Value> {
        let remarks = Remarks { test: said(self.test), note: said(self.note), blocker: said(self.blocker) };
        let request = commands::Release { ids: self.ids, status: stated(self.status), remarks };
        Ok(json!({ "items": call.act_on_own(|session| commands::release(session, &request))? }))
    }
}

/// Pass your locks or claims to another holder, with no free moment between.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Handoff {
    #[serde(default, alias = "id", alias = "item", alias = "items", deserialize_with = "list")]
    ids: Vec<String>,
    #[serde(default, alias = "pattern", alias = "path", alias = "paths", deserialize_with = "list")]
    patterns: Vec<String>,
    /// A holder, as `status` shows it
    #[serde(deserialize_with = "parsed")]
    #[schemars(with = "String")]
    to: Holder,
    #[serde(default)]
    #[schemars(with = "String")]
    ttl: Option<Span>,
}

impl Tool for Handoff {
    const NAME: &str = "handoff";

    fn run(self, call: &mut Call) -> Result<Value> {
        let names = [self.ids, self.patterns].concat();
        if names.is_empty() {
            return Err(Error::usage("nothing is named to hand off").hint("Give `ids`, `patterns` or both."));
        }
        Ok(json!(call.act_on_own(|session| commands::handoff(session, &names, &self.to, self.ttl))?))
    }
}
