//! Taking, keeping and giving up locks.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::commands::{self, Acquired, Aside, Filter, Remarks, Session, Terms};
use crate::mcp::arguments::{list, one_or_more, pairs, parsed, said, stated};
use crate::mcp::call::Call;
use crate::mcp::trim::ITEM_TEXT;
use crate::values::{Error, Holder, ItemId, Result, Span};

/// Get the best item that is ready and free, with its text. Lock it with acquire: true, or someone else may take it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Next {
    acquire: bool,
    /// Lock it, and edit in a new worktree at `worktree.path`
    worktree: bool,
    /// If you may push only your own branch: an advisory lock there
    on_branch: bool,
    /// Such as 4h
    #[schemars(with = "String")]
    ttl: Option<Span>,
    /// IDs to pass over
    #[serde(deserialize_with = "list")]
    #[schemars(with = "Vec<String>")]
    skip: Vec<ItemId>,
    /// to-be-tested finds work to verify
    status: Option<String>,
    /// Such as Priority=P1
    #[serde(rename = "where", deserialize_with = "pairs")]
    #[schemars(with = "Vec<String>")]
    conditions: Vec<(String, String)>,
    /// Only from these backlog files
    file: Option<String>,
}

pub fn next(call: &mut Call, given: Next) -> Result<Value> {
    let Next { acquire, worktree, on_branch, ttl, skip, status, conditions, file } = given;
    let conditions = conditions.iter().map(|(name, value)| format!("{name}={value}").parse());
    let filter =
        Filter { skip, status: stated(status), conditions: conditions.collect::<Result<_>>()?, file: said(file) };
    if acquire || worktree || on_branch {
        let terms = Terms { ttl, reopen: false, worktree, on_branch };
        take(call, |session| commands::acquire_next(session, &filter, terms))
    } else {
        Ok(json!({ "item": call.look(|session| commands::next(session, &filter))? }))
    }
}

/// Lock these items, all or none, and get their text. If refused, pick other work with `next`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acquire {
    #[serde(alias = "id", alias = "item", alias = "items", deserialize_with = "one_or_more")]
    #[schemars(with = "Vec<String>")]
    ids: Vec<ItemId>,
    /// Such as 4h
    #[schemars(with = "Option<String>")]
    ttl: Option<Span>,
    /// If held, retry this long: 45s
    #[schemars(with = "Option<String>")]
    wait: Option<Span>,
    /// Edit in a new worktree at `worktree.path`
    #[serde(default)]
    worktree: bool,
    /// If you may push only your own branch: an advisory lock there
    #[serde(default)]
    on_branch: bool,
    /// Take a finished item up again
    #[serde(default)]
    reopen: bool,
}

pub fn acquire(call: &mut Call, given: Acquire) -> Result<Value> {
    let Acquire { ids, ttl, wait, worktree, on_branch, reopen } = given;
    if wait.is_some() {
        call.step_aside()?;
    }
    let request = commands::Acquire { ids, wait, terms: Terms { ttl, reopen, worktree, on_branch } };
    take(call, |session| commands::acquire(session, &request))
}

fn take(call: &mut Call, acquire: impl FnOnce(&Session) -> Result<Acquired>) -> Result<Value> {
    let acquired = call.act(acquire)?;
    if let Some(Err(error)) = acquired.worktree.as_ref().map(|worktree| call.join(None)?.relocate(&worktree.path)) {
        call.tell(Aside::Warning(format!("this session could not move to the new worktree: {error}")));
    }
    let mut answer = json!(acquired.with_first_item());
    // `item` has the first one's text, and once is enough.
    if let Some(Value::Object(first)) = answer.pointer_mut("/items/0") {
        first.retain(|name, _| !ITEM_TEXT.contains(&name.as_str()));
    }
    Ok(answer)
}

/// Extend your locks and claims, by default all. Needed only when a warning says so. If refused, stop: the work is no
/// longer yours.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Refresh {
    #[serde(alias = "id", alias = "item", alias = "items", deserialize_with = "list")]
    ids: Vec<String>,
    #[serde(alias = "pattern", alias = "path", alias = "paths", deserialize_with = "list")]
    patterns: Vec<String>,
    /// Such as 4h
    #[schemars(with = "String")]
    ttl: Option<Span>,
}

pub fn refresh(call: &mut Call, given: Refresh) -> Result<Value> {
    let request = commands::Refresh { names: [given.ids, given.patterns].concat(), ttl: given.ttl };
    Ok(json!(call.act_on_own(|session| commands::refresh(session, &request))?))
}

/// After your last commit, say that the work is finished. It frees the lock; the item is done once your branch lands.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Done {
    #[serde(alias = "id", alias = "item", alias = "items", deserialize_with = "one_or_more")]
    #[schemars(with = "Vec<String>")]
    ids: Vec<ItemId>,
    /// If several could have the work
    branch: Option<String>,
}

pub fn done(call: &mut Call, given: Done) -> Result<Value> {
    let branch = said(given.branch);
    Ok(json!({ "items": call.act_on_own(|session| commands::done(session, &given.ids, branch.as_deref()))? }))
}

/// Give up locks on work that is not done, and say where it stands. Locks outlast the session, so never skip this.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    #[serde(alias = "id", alias = "item", alias = "items", deserialize_with = "one_or_more")]
    #[schemars(with = "Vec<String>")]
    ids: Vec<ItemId>,
    /// to-be-tested or blocked; none if unfinished
    status: Option<String>,
    /// pass, or fail: and why
    test: Option<String>,
    /// For whoever comes next
    note: Option<String>,
    blocker: Option<String>,
}

pub fn release(call: &mut Call, given: Release) -> Result<Value> {
    let remarks = Remarks { test: said(given.test), note: said(given.note), blocker: said(given.blocker) };
    let request = commands::Release { ids: given.ids, status: stated(given.status), remarks };
    Ok(json!({ "items": call.act_on_own(|session| commands::release(session, &request))? }))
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
    #[schemars(with = "Option<String>")]
    ttl: Option<Span>,
}

pub fn handoff(call: &mut Call, given: Handoff) -> Result<Value> {
    let names = [given.ids, given.patterns].concat();
    if names.is_empty() {
        return Err(Error::usage("nothing is named to hand off").hint("Give `ids`, `patterns` or both."));
    }
    Ok(json!(call.act_on_own(|session| commands::handoff(session, &names, &given.to, given.ttl))?))
}
