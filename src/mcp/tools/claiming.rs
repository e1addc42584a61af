//! Claiming paths, and talking to other holders. What they say comes with every result, so no tool asks for it.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::commands::{self, ClaimRequest};
use crate::mcp::arguments::{list, one_or_more, said};
use crate::mcp::call::Call;
use crate::values::{Error, Result, Span};

/// Before you edit, claim the paths that you will change, narrowly. If refused, work elsewhere, wait, or `say`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// Files, folders or globs
    #[serde(alias = "pattern", alias = "path", alias = "paths", deserialize_with = "one_or_more")]
    patterns: Vec<String>,
    /// By default, that of `join`
    intent: Option<String>,
    /// Such as 30m
    #[schemars(with = "Option<String>")]
    ttl: Option<Span>,
    /// If held, retry this long: 45s
    #[schemars(with = "Option<String>")]
    wait: Option<Span>,
}

pub fn claim(call: &mut Call, given: Claim) -> Result<Value> {
    let intent = said(given.intent).or_else(|| call.session.as_ref()?.state().intent.clone());
    if given.wait.is_some() {
        call.step_aside()?;
    }
    let request = ClaimRequest { patterns: given.patterns, ttl: given.ttl, intent, wait: given.wait };
    Ok(json!({ "claims": call.act(|session| commands::claim(session, &request))? }))
}

/// Give up claims when you stop editing, so that others can have the paths.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Unclaim {
    #[serde(alias = "pattern", alias = "path", alias = "paths", deserialize_with = "list")]
    patterns: Vec<String>,
    all: bool,
}

pub fn unclaim(call: &mut Call, given: Unclaim) -> Result<Value> {
    if given.all != given.patterns.is_empty() {
        return Err(Error::usage("say which claims to give up").hint("Give either `patterns` or `all`: true."));
    }
    Ok(json!({ "claims": call.act_on_own(|session| commands::unclaim(session, &given.patterns))? }))
}

/// Send a short message to a holder. An answer comes as `inbox` in a later result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Say {
    #[serde(alias = "message")]
    text: String,
    /// A holder, or an ID or path that they hold
    to: String,
}

pub fn say(call: &mut Call, given: Say) -> Result<Value> {
    Ok(json!(call.act(|session| commands::say(session, &given.text, &given.to))?))
}
