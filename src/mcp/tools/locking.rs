//! Taking and keeping locks.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
use crate::commands::{self, Acquired, Aside, Filter, Session, Terms};
use crate::mcp::arguments::{list, one_or_more, pairs, said, stated};
use crate::mcp::call::Call;
use crate::mcp::trim::ITEM_TEXT;
use crate::values::{ItemId, Result, Span};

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
    status: String,
    /// Such as Priority=P1
    #[serde(rename = "where", deserialize_with = "pairs")]
    #[schemars(with = "Vec<String>")]
    conditions: Vec<(String, String)>,
    /// Only from these backlog files
    file: String,
}

impl Tool for Next {
    const NAME: &str = "next";

    fn run(self, call: &mut Call) -> Result<Value> {
        let Next { acquire, worktree, on_branch, ttl, skip, status, conditions, file } = self;
        let conditions = conditions.iter().map(|(name, value)| format!("{name}={value}").parse());
        let filter =
            Filter { skip, status: stated(status), conditions: conditions.collect::<Result<_>>()?, file: said(file) };
        if acquire || worktree || on_branch {
            take(call, |session| {
                commands::acquire_next(session, &filter, Terms { ttl, reopen: false, worktree, on_branch })
            })
        } else {
            Ok(json!({ "item": call.look(|session| commands::next(session, &filter))? }))
        }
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
    #[serde(default)]
    #[schemars(with = "String")]
    ttl: Option<Span>,
    /// If held, retry this long: 45s
    #[serde(default)]
    #[schemars(with = "String")]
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

impl Tool for Acquire {
    const NAME: &str = "acquire";

    fn run(self, call: &mut Call) -> Result<Value> {
        let Acquire { ids, ttl, wait, worktree, on_branch, reopen } = self;
        if wait.is_some() {
            call.step_aside()?;
        }
        take(call, |session| {
            commands::acquire(
                session,
                &commands::Acquire { ids, wait, terms: Terms { ttl, reopen, worktree, on_branch } },
            )
        })
    }
}

fn take(call: &mut Call, acquire: impl FnOnce(&Session) -> Result<Acquired>) -> Result<Value> {
    let acquired = call.act(acquire)?;
    if let Some(Err(error)) = acquired.worktree.as_ref().map(|worktree| call.move_to(&worktree.path)) {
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

impl Tool for Refresh {
    const NAME: &str = "refresh";

    fn run(self, call: &mut Call) -> Result<Value> {
        let request = commands::Refresh { names: [self.ids, self.patterns].concat(), ttl: self.ttl };
        Ok(json!(call.act_on_own(|session| commands::refresh(session, &request))?))
    }
}
