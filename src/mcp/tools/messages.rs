//! Talking to other holders. What they say comes with every result, so there is no tool to ask for it.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
use crate::commands;
use crate::mcp::call::Call;
use crate::values::Result;

/// Send a short message to a holder. An answer comes as `inbox` in a later result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Say {
    #[serde(alias = "message")]
    text: String,
    /// A holder, or an ID or path that they hold
    to: String,
}

impl Tool for Say {
    const NAME: &str = "say";

    fn run(self, call: &mut Call) -> Result<Value> {
        Ok(json!(call.act(|session| commands::say(session, &self.text, &self.to))?))
    }
}
