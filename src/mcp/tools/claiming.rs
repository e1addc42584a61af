//! Claiming paths.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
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
    #[serde(default)]
    intent: String,
    /// Such as 30m
    #[serde(default)]
    #[schemars(with = "String")]
    ttl: Option<Span>,
    /// If held, retry this long: 45s
    #[serde(default)]
    #[schemars(with = "String")]
    wait: Option<Span>,
}

impl Tool for Claim {
    const NAME: &str = "claim";

    fn run(self, call: &mut Call) -> Result<Value> {
        let intent = said(self.intent).or_else(|| call.intent());
        if self.wait.is_some() {
            call.step_aside()?;
        }
        let request = ClaimRequest { patterns: self.patterns, ttl: self.ttl, intent, wait: self.wait };
        Ok(json!({ "claims": call.act(|session| commands::claim(session, &request))? }))
    }
}

/// Give up claims when you stop editing, so that others can have the paths.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Unclaim {
    #[serde(alias = "pattern", alias = "path", alias = "paths", deserialize_with = "list")]
    patterns: Vec<String>,
    all: bool,
}

impl Tool for Unclaim {
    const NAME: &str = "unclaim";

    fn run(self, call: &mut Call) -> Result<Value> {
        if self.all != self.patterns.is_empty() {
            return Err(Error::usage("say which claims to give up").hint("Give either `patterns` or `all`: true."));
        }
        Ok(json!({ "claims": call.act_on_own(|session| commands::unclaim(session, &self.patterns))? }))
    }
}
