//! What a tool is, and how the type of its arguments becomes the description that a client gets.

use rmcp::handler::server::common::schema_for_type;
use rmcp::model::{self, JsonObject, ToolAnnotations};
use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::mcp::arguments::{read, said};
use crate::mcp::call::Call;
use crate::values::Result;

pub struct Tool {
    pub listed: model::Tool,
    pub run: Box<Run>,
}

type Run = dyn Fn(&mut Call, JsonObject) -> Result<Value> + Send + Sync;

#[derive(PartialEq, Eq)]
pub enum Effect {
    Reads,
    Writes,
    /// It can replace what someone else has written.
    Overwrites,
    /// A call that names no session gets a new one, and not the first.
    StartsSession,
}

/// The arguments that every tool takes.
#[derive(Deserialize)]
struct Common {
    session: Option<String>,
    cwd: Option<String>,
}

impl Tool {
    /// Every tool takes `cwd`. Those for which it matters most say so, in the words of `about_cwd`.
    pub fn new<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        effect: Effect,
        run: fn(&mut Call, A) -> Result<Value>,
        about_cwd: Option<&str>,
    ) -> Self {
        let mut schema = JsonObject::clone(&schema_for_type::<A>());
        let description = schema.get("description").and_then(Value::as_str).unwrap_or_default().replace('\n', " ");
        // A client that checks arguments against the schema must let their other names through.
        schema.retain(|key, _| matches!(key.as_str(), "type" | "properties" | "required"));
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            for property in properties.values_mut().filter_map(Value::as_object_mut) {
                property.retain(|key, _| !matches!(key.as_str(), "default" | "format" | "minimum"));
                // An `Option` gives `["string", "null"]`.
                if let Some(only) = property.get("type").and_then(|types| types.get(0)) {
                    property.insert("type".into(), only.clone());
                }
            }
            properties.extend(about_cwd.map(|words| ("cwd".into(), json!({ "description": words, "type": "string" }))));
            properties.insert("session".into(), json!({ "description": "From join", "type": "string" }));
        }
        // Every tool reaches the remote, and may bring back other people's words.
        let hints = ToolAnnotations::new().open_world(true);
        let hints = if effect == Effect::Reads {
            hints.read_only(true)
        } else {
            hints.destructive(effect == Effect::Overwrites)
        };
        let run = move |call: &mut Call, mut arguments: JsonObject| {
            let common = ["session", "cwd"].into_iter().filter_map(|name| arguments.remove_entry(name)).collect();
            let Common { session, cwd } = read(name, common)?;
            call.begin(said(session), said(cwd), effect == Effect::StartsSession)?;
            run(call, read(name, arguments)?)
        };
        Tool { listed: model::Tool::new(name, description, schema).with_annotations(hints), run: Box::new(run) }
    }
}
