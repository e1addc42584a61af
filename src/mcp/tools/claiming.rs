//! Claiming paths.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
use crate::error::{Error, Result};
use crate::lock::Span;
use crate::mcp::agent::Call;
use crate::mcp::arguments::{list, one_or_more, said};
use crate::protocol::{self, ClaimRequest};

/// Step 3, before you edit: claim the paths that you will change, all of them or none. A refusal names the holder, their
/// intent and the expiry; work on other files or wait. Claim narrowly, and `unclaim` when you are done.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// Files, folders or globs, such as "src/api" or "docs/**/*.md": absolute, or from the project's folder
    #[serde(alias = "pattern", alias = "path", alias = "paths", deserialize_with = "one_or_more")]
    patterns: Vec<String>,
    /// What you mean to do there. By default, the intent that you gave to `join`
    #[serde(default)]
    intent: String,
    /// How long the claim lasts, such as "30m"
    #[serde(default)]
    #[schemars(with = "String")]
    ttl: Option<Span>,
    /// If someone else holds it, keep trying for this long, such as "45s"
    #[serde(default)]
    #[schemars(with = "String")]
    wait: Option<Span>,
}

impl Tool for Claim {
    const NAME: &str = "claim";

    fn run(self, call: &mut Call) -> Result<Value> {
        let intent = said(self.intent).or_else(|| call.agent.intent.clone());
        let request = ClaimRequest { patterns: self.patterns, ttl: self.ttl, intent, wait: self.wait };
        Ok(json!({ "claims": call.act(|session| protocol::claim(session, &request))? }))
    }
}

/// Step 5, when you stop editing: give up claims, so that others can have the paths. Those that are left are dropped when
/// the session ends.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unclaim {
    /// Patterns, as you claimed them
    #[serde(default, alias = "pattern", alias = "path", alias = "paths", deserialize_with = "list")]
    patterns: Vec<String>,
    /// Every claim of yours
    #[serde(default)]
    all: bool,
}

impl Tool for Unclaim {
    const NAME: &str = "unclaim";

    fn run(self, call: &mut Call) -> Result<Value> {
        if self.all != self.patterns.is_empty() {
            return Err(Error::usage("say which claims to give up").hint("Give either `patterns` or `all`: true."));
        }
        Ok(json!({ "claims": call.act_on_own(|session| protocol::unclaim(session, &self.patterns))? }))
    }
}
