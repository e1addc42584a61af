//! Taking, keeping and giving up locks.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
use crate::backlog::ItemId;
use crate::error::{Error, Result};
use crate::lock::{Holder, Span};
use crate::mcp::agent::Call;
use crate::mcp::arguments::{list, one_or_more, parsed, said, stated};
use crate::protocol::{self, Acquired, Aside, Remarks, Session, Terms};

/// Step 2, after `join`: pick the best item that is ready and free. With acquire: true it is locked for you as well;
/// without, someone else may take it first. Then `claim` the paths that you will change.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Next {
    /// Lock it too
    #[serde(default)]
    acquire: bool,
    /// Lock it for a new branch and worktree from the fresh trunk. The session moves there; edit under `worktree.path`
    #[serde(default)]
    worktree: bool,
    /// How long the lock lasts, such as "30m" or "4h"
    #[serde(default)]
    #[schemars(with = "String")]
    ttl: Option<Span>,
}

impl Tool for Next {
    const NAME: &str = "next";

    fn run(self, call: &mut Call) -> Result<Value> {
        let Next { acquire, worktree, ttl } = self;
        if acquire || worktree {
            take(call, |session| {
                protocol::acquire_next(session, &Default::default(), Terms { ttl, worktree, ..Terms::default() })
            })
        } else {
            Ok(json!({ "item": call.look(|session| protocol::next(session, &Default::default()))? }))
        }
    }
}

/// Step 2, after `join`: lock the items that you will work on, all of them or none. A refusal names the holder and the
/// expiry; pick other work with `next`. Then `claim` the paths that you will change. Under the `branch` protocol this
/// commits the Lock field and pushes your branch.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acquire {
    /// Item IDs, such as "BL-0428"
    #[serde(alias = "id", alias = "item", alias = "items", deserialize_with = "one_or_more")]
    #[schemars(with = "Vec<String>")]
    ids: Vec<ItemId>,
    /// How long the lock lasts, such as "30m" or "4h"
    #[serde(default)]
    #[schemars(with = "String")]
    ttl: Option<Span>,
    /// If someone else holds it, keep trying for this long, such as "45s"
    #[serde(default)]
    #[schemars(with = "String")]
    wait: Option<Span>,
    /// Lock it for a new branch and worktree from the fresh trunk. The session moves there; edit under `worktree.path`
    #[serde(default)]
    worktree: bool,
    /// Take an item that is finished, and set it back to in-progress
    #[serde(default)]
    reopen: bool,
}

impl Tool for Acquire {
    const NAME: &str = "acquire";

    fn run(self, call: &mut Call) -> Result<Value> {
        let Acquire { ids, ttl, wait, worktree, reopen } = self;
        take(call, |session| {
            protocol::acquire(
                session,
                &protocol::Acquire { ids, wait, terms: Terms { ttl, reopen, worktree, on_branch: false } },
            )
        })
    }
}

fn take(call: &mut Call, acquire: impl FnOnce(&Session) -> Result<Acquired>) -> Result<Value> {
    let acquired = call.act(acquire)?;
    if let Some(Err(error)) = acquired.worktree.as_ref().map(|worktree| call.move_to(worktree.path.clone())) {
        call.tell(Aside::Warning(format!("this session could not move to the new worktree: {error}")));
    }
    Ok(json!(acquired.with_first_item()))
}

/// While you edit: extend your locks and claims. Claims, and locks under the `shared-ref` protocol, are renewed for you;
/// under the `branch` protocol call this before a lock expires. If it is refused, the work is no longer yours: stop.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refresh {
    /// Item IDs. With no ids and no patterns, all that you hold is refreshed
    #[serde(default, alias = "id", alias = "item", alias = "items", deserialize_with = "list")]
    ids: Vec<String>,
    /// Patterns, as you claimed them
    #[serde(default, alias = "pattern", alias = "path", alias = "paths", deserialize_with = "list")]
    patterns: Vec<String>,
    /// How long from now, such as "30m" or "4h"
    #[serde(default)]
    #[schemars(with = "String")]
    ttl: Option<Span>,
}

impl Tool for Refresh {
    const NAME: &str = "refresh";

    fn run(self, call: &mut Call) -> Result<Value> {
        let request = protocol::Refresh { names: [self.ids, self.patterns].concat(), ttl: self.ttl };
        Ok(json!(call.act_on_own(|session| protocol::refresh(session, &request))?))
    }
}

/// Step 5, when you stop editing, finished or not: give up your locks and say where the work stands. A lock is not
/// dropped when the session ends, so do not skip this. Then `unclaim` your paths.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// Item IDs
    #[serde(alias = "id", alias = "item", alias = "items", deserialize_with = "one_or_more")]
    #[schemars(with = "Vec<String>")]
    ids: Vec<ItemId>,
    /// The new Status: to-be-tested, under-review, done or blocked. Leave it out if the work is unfinished
    #[serde(default)]
    status: String,
    /// The new Test value, such as "pass" or "fail: too slow"
    #[serde(default)]
    test: String,
    /// A note for whoever comes next, added to the item
    #[serde(default)]
    note: String,
    /// What blocks the work, added to the item
    #[serde(default)]
    blocker: String,
}

impl Tool for Release {
    const NAME: &str = "release";

    fn run(self, call: &mut Call) -> Result<Value> {
        let remarks = Remarks { test: said(self.test), note: said(self.note), blocker: said(self.blocker) };
        let request = protocol::Release { ids: self.ids, status: stated(self.status), remarks };
        Ok(json!({ "items": call.act_on_own(|session| protocol::release(session, &request))? }))
    }
}

/// Step 5, in place of `release`: pass your locks or claims to another holder, with no free moment between.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Handoff {
    /// Item IDs
    #[serde(default, alias = "id", alias = "item", alias = "items", deserialize_with = "list")]
    ids: Vec<String>,
    /// Patterns, as you claimed them
    #[serde(default, alias = "pattern", alias = "path", alias = "paths", deserialize_with = "list")]
    patterns: Vec<String>,
    /// The new holder in full, as its `join` or `status` shows it
    #[serde(deserialize_with = "parsed")]
    #[schemars(with = "String")]
    to: Holder,
    /// How long it lasts for them, such as "30m" or "4h"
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
        Ok(json!(call.act_on_own(|session| protocol::handoff(session, &names, &self.to, self.ttl))?))
    }
}
