//! Entries in a client's JSON settings, whose layout, order, comments and spelling of numbers all stay. Pure.

use bstr::ByteSlice;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::json;

use crate::install::marked::split_bom;
use crate::values::text;

const SERVER: &str = "backlock";

/// On failure, what is wrong with the file.
type Result<T> = std::result::Result<T, String>;

fn parse(file: &[u8]) -> Result<(CstRootNode, CstObject)> {
    let source = text::without_bom(file).to_str().map_err(|_| "it is not UTF-8")?;
    let source = if source.trim().is_empty() { "{\n}\n" } else { source };
    let root = CstRootNode::parse(source, &ParseOptions::default()).map_err(|why| why.to_string())?;
    let settings = root.object_value_or_create().ok_or("it is not a JSON object")?;
    Ok((root, settings))
}

pub fn read<T>(file: &[u8], look: impl FnOnce(&CstObject) -> T) -> Result<T> {
    parse(file).map(|(_root, settings)| look(&settings))
}

pub fn edit(file: &[u8], change: impl FnOnce(&CstObject) -> Result<()>) -> Result<Vec<u8>> {
    let (root, settings) = parse(file)?;
    change(&settings)?;
    Ok([split_bom(file).0, root.to_string().as_bytes()].concat())
}

/// As [`edit`], but a file that says nothing any more becomes empty.
pub fn prune(file: &[u8], change: impl FnOnce(&CstObject)) -> Result<Vec<u8>> {
    let (root, settings) = parse(file)?;
    change(&settings);
    let says_nothing = matches!(&*squeezed(&root), "{}" | r#"{"version":1}"#);
    Ok(if says_nothing { Vec::new() } else { [split_bom(file).0, root.to_string().as_bytes()].concat() })
}

fn squeezed(node: &impl ToString) -> String {
    node.to_string().split_whitespace().collect()
}

/// Whether an object or an array has neither a member nor a comment.
fn is_empty(container: &impl ToString) -> bool {
    matches!(&*squeezed(container), "{}" | "[]")
}

fn remove_if_empty(parent: &CstObject, key: &str) {
    if let Some(member) = parent.get(key).filter(|member| member.value().is_some_and(|value| is_empty(&value))) {
        member.remove();
    }
}

/// A setting that is a string or a list of strings.
pub fn strings_at(file: &[u8], table: &str, key: &str) -> Vec<String> {
    let strings = |settings: &CstObject| {
        let value = settings.object_value(table)?.get(key)?.value()?;
        let values = value.as_array().map_or(vec![value], |list| list.elements());
        Some(values.iter().filter_map(|each| each.as_string_lit()?.decoded_value().ok()).collect())
    };
    read(file, strings).ok().flatten().unwrap_or_default()
}

pub fn has_server(settings: &CstObject, table: &str) -> bool {
    settings.object_value(table).is_some_and(|servers| servers.get(SERVER).is_some())
}

pub fn add_server(settings: &CstObject, table: &str, server: &CstInputValue) -> Result<()> {
    let servers = settings.object_value_or_create(table).ok_or(format!("`{table}` is not an object"))?;
    if servers.get(SERVER).is_none() {
        servers.append(SERVER, server.clone());
    }
    Ok(())
}

pub fn remove_server(settings: &CstObject, table: &str) {
    if let Some(server) = settings.object_value(table).and_then(|servers| servers.get(SERVER)) {
        server.remove();
        remove_if_empty(settings, table);
    }
}

/// A command that a client runs by itself.
pub struct Hook {
    pub event: &'static str,
    /// The tools that the guard comes before. With none, this is the recap at the start of a session.
    pub tools: Option<&'static str>,
    /// Whether the client wants handlers in the event's list itself, not in groups, and `"version": 1` in the file.
    pub is_flat: bool,
}

impl Hook {
    fn command(&self) -> &'static str {
        if self.tools.is_some() { "backlock guard" } else { "backlock recap" }
    }

    /// Copilot and Gemini refuse an edit when its hook fails, as it does for a teammate who lacks backlock. So the line
    /// always succeeds, and the answer is what it prints. It means the same to sh, fish and PowerShell.
    fn line(&self) -> String {
        format!("{}; exit 0", self.command())
    }

    pub fn is_in(&self, settings: &CstObject) -> bool {
        let list = settings.object_value("hooks").and_then(|hooks| hooks.array_value(self.event));
        list.iter().flat_map(handlers).any(|(_, line)| line.contains(self.command()))
    }

    /// The bare command, which an earlier release wrote, becomes the line.
    pub fn add(&self, settings: &CstObject) -> Result<()> {
        if self.is_flat && settings.get("version").is_none() {
            settings.insert(0, "version", 1.into());
        }
        let hooks = settings.object_value_or_create("hooks").ok_or("`hooks` is not an object")?;
        let list = hooks.array_value_or_create(self.event).ok_or(format!("`hooks.{}` is not an array", self.event))?;
        let bare = handlers(&list).into_iter().filter(|(_, line)| line == self.command());
        bare.filter_map(|(handler, _)| handler.get("command"))
            .for_each(|command| command.set_value(self.line().into()));
        if !self.is_in(settings) {
            let handler = json!({ "type": "command", "command": (self.line()) });
            list.append(match (self.is_flat, self.tools) {
                (true, Some(tools)) => json!({ "type": "command", "command": (self.line()), "matcher": tools }),
                (true, None) => handler,
                (false, Some(tools)) => json!({ "matcher": tools, "hooks": [handler] }),
                (false, None) => json!({ "hooks": [handler] }),
            });
        }
        Ok(())
    }

    /// A line that the user has changed may do more than call backlock, so it stays.
    pub fn remove(&self, settings: &CstObject) {
        let Some(hooks) = settings.object_value("hooks") else { return };
        let Some(list) = hooks.array_value(self.event) else { return };
        let is_empty_group = |node: &CstNode| group(node).is_some_and(|group| is_empty(&group));
        let filled: Vec<CstNode> = list.elements().into_iter().filter(|node| !is_empty_group(node)).collect();
        let ours = handlers(&list).into_iter().filter(|(_, line)| *line == self.line() || line == self.command());
        ours.for_each(|(handler, _)| handler.remove());
        filled.into_iter().filter(is_empty_group).for_each(CstNode::remove);
        remove_if_empty(&hooks, self.event);
        remove_if_empty(settings, "hooks");
    }
}

/// The handlers in an event's list, whether they stand in it or in its groups, each with the line that it runs.
fn handlers(list: &CstArray) -> Vec<(CstObject, String)> {
    let with_line = |node: CstNode| {
        let line = node.as_object()?.get("command")?.value()?.as_string_lit()?.decoded_value().ok()?;
        Some((node.as_object()?, line))
    };
    let members = |node: CstNode| group(&node).map_or(vec![node], |group| group.elements());
    list.elements().into_iter().flat_map(members).filter_map(with_line).collect()
}

fn group(node: &CstNode) -> Option<CstArray> {
    node.as_object()?.array_value("hooks")
}
