//! Reading, filing and changing items.

use camino::Utf8PathBuf;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tool;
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

impl Tool for Show {
    const NAME: &str = "show";
    const ONLY_READS: bool = true;

    fn run(self, call: &mut Call) -> Result<Value> {
        Ok(json!({ "item": call.look(|session| reports::show(session, &ItemId::new(&self.id), Freshness::Fetch))? }))
    }
}

/// File work that has no item. It is written to the working file: commit it, then `acquire` it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct New {
    title: String,
    /// If there are several backlog files
    #[serde(default)]
    file: String,
    /// backlog or ready
    #[serde(default)]
    status: String,
    /// P0 to P3
    #[serde(default)]
    priority: String,
    /// XS to XL
    #[serde(default)]
    effort: String,
    /// IDs to be done first
    #[serde(default, deserialize_with = "list")]
    deps: Vec<String>,
    /// Markdown
    #[serde(default)]
    body: String,
}

impl Tool for New {
    const NAME: &str = "new";

    fn run(self, call: &mut Call) -> Result<Value> {
        let deps = self.deps.iter().flat_map(|each| each.split(',')).map(str::trim).filter(|id| !id.is_empty());
        let draft = Draft {
            title: self.title,
            status: stated(self.status),
            priority: said(self.priority),
            effort: said(self.effort),
            deps: deps.map(ItemId::new).collect(),
            body: self.body,
        };
        let file = said(self.file).map(Utf8PathBuf::from);
        Ok(json!({ "item": call.act(|session| commands::file(session, file.as_deref(), &draft))?.item }))
    }
}

/// Change the Status or other fields of items that nobody else holds. It takes no lock.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Set {
    #[serde(alias = "id", alias = "item", alias = "items", deserialize_with = "one_or_more")]
    #[schemars(with = "Vec<String>")]
    ids: Vec<ItemId>,
    #[serde(default)]
    status: String,
    /// Such as Priority=P1
    #[serde(default, alias = "field", deserialize_with = "pairs")]
    #[schemars(with = "Vec<String>")]
    fields: Vec<(String, String)>,
}

impl Tool for Set {
    const NAME: &str = "set";
    const OVERWRITES: bool = true;

    fn run(self, call: &mut Call) -> Result<Value> {
        let status = said(self.status).map(|status| (Field::Status.name().to_owned(), status));
        let fields = Vec::from_iter(self.fields.into_iter().chain(status));
        if fields.is_empty() {
            return Err(Error::usage("nothing is named to set").hint("Give `status`, `fields` or both."));
        }
        Ok(json!({ "items": call.act_on_own(|session| commands::set(session, &self.ids, &fields))? }))
    }
}
