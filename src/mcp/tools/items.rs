//! Reading, filing and changing items.

use camino::Utf8PathBuf;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::backlog::{Draft, Field};
use crate::commands::{self, Freshness};
use crate::mcp::arguments::{list, one_or_more, pairs, said, stated};
use crate::mcp::call::Call;
use crate::reports;
use crate::values::{Error, ItemId, Result};

/// Read an item: its text, notes, blocker and holder, what it waits for, and the branches that earlier holders left.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Show {
    #[serde(alias = "item")]
    id: String,
}

pub fn show(call: &mut Call, given: Show) -> Result<Value> {
    Ok(json!({ "item": call.look(|session| reports::show(session, &ItemId::new(&given.id), Freshness::Fetch))? }))
}

/// File work that has no item. It is written to the working file: commit it, then `acquire` it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct New {
    title: String,
    /// If there are several backlog files
    file: Option<String>,
    /// backlog or ready
    status: Option<String>,
    /// P0 to P3
    priority: Option<String>,
    /// XS to XL
    effort: Option<String>,
    /// IDs to be done first
    #[serde(default, deserialize_with = "list")]
    deps: Vec<String>,
    /// Markdown
    body: Option<String>,
}

pub fn new(call: &mut Call, given: New) -> Result<Value> {
    let deps = given.deps.iter().flat_map(|each| each.split(',')).map(str::trim).filter(|id| !id.is_empty());
    let draft = Draft {
        title: given.title,
        status: stated(given.status),
        priority: said(given.priority),
        effort: said(given.effort),
        deps: deps.map(ItemId::new).collect(),
        body: given.body.unwrap_or_default(),
    };
    let file = said(given.file).map(Utf8PathBuf::from);
    Ok(json!({ "item": call.act(|session| commands::file(session, file.as_deref(), &draft))?.item }))
}

/// Change the Status or other fields of items that nobody else holds. It takes no lock.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Set {
    #[serde(alias = "id", alias = "item", alias = "items", deserialize_with = "one_or_more")]
    #[schemars(with = "Vec<String>")]
    ids: Vec<ItemId>,
    status: Option<String>,
    /// Such as Priority=P1
    #[serde(default, alias = "field", deserialize_with = "pairs")]
    #[schemars(with = "Vec<String>")]
    fields: Vec<(String, String)>,
}

pub fn set(call: &mut Call, given: Set) -> Result<Value> {
    let status = said(given.status).map(|status| (Field::Status.name().to_owned(), status));
    let fields = Vec::from_iter(given.fields.into_iter().chain(status));
    if fields.is_empty() {
        return Err(Error::usage("nothing is named to set").hint("Give `status`, `fields` or both."));
    }
    Ok(json!({ "items": call.act_on_own(|session| commands::set(session, &given.ids, &fields))? }))
}
