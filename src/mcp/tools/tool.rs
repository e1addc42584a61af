//! What a tool is, and how the type of its arguments becomes the description that a client gets.

use rmcp::handler::server::common::schema_for_type;
use rmcp::model::{self, JsonObject, ToolAnnotations};
use rmcp::schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::mcp::arguments;
use crate::mcp::call::{Call, ToolSpec};
use crate::values::Result;

pub trait Tool: DeserializeOwned + JsonSchema + 'static {
    const NAME: &str;
    const ONLY_READS: bool = false;
    /// Whether it can replace what someone else has written.
    const OVERWRITES: bool = false;
    const STARTS_SESSION: bool = false;
    /// Every tool takes `cwd`. Those for which it matters most say so, in these words.
    const CWD: Option<&str> = None;

    fn run(self, call: &mut Call) -> Result<Value>;
}

pub const fn entry<T: Tool>() -> ToolSpec {
    ToolSpec {
        name: T::NAME,
        starts_session: T::STARTS_SESSION,
        describe: describe::<T>,
        call: |call, given| arguments::read::<T>(T::NAME, given)?.run(call),
    }
}

fn describe<T: Tool>() -> model::Tool {
    let mut schema = JsonObject::clone(&schema_for_type::<T>());
    let description = schema.get("description").and_then(Value::as_str).unwrap_or_default().replace('\n', " ");
    // A client that checks arguments against the schema must let their other names through.
    schema.retain(|key, _| matches!(key.as_str(), "type" | "properties" | "required"));
    if let Value::Object(properties) = schema.entry("properties").or_insert(json!({})) {
        for property in properties.values_mut().filter_map(Value::as_object_mut) {
            property.retain(|key, _| !matches!(key.as_str(), "default" | "format" | "minimum"));
        }
        properties.extend(T::CWD.map(|words| ("cwd".into(), json!({ "description": words, "type": "string" }))));
        properties.insert("session".into(), json!({ "description": "From join", "type": "string" }));
    }
    // Every tool reaches the remote, and may bring back other people's words.
    let hints = ToolAnnotations::new().open_world(true);
    let hints = if T::ONLY_READS { hints.read_only(true) } else { hints.destructive(T::OVERWRITES) };
    model::Tool::new(T::NAME, description, schema).with_annotations(hints)
}
