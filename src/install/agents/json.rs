//! Entries in a client's JSON settings, whose layout, order, comments and spelling of numbers all stay. Pure.

use bstr::ByteSlice;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode, CstStringLit};

use super::hook::Hook;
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
    Ok([&file[..file.len() - text::without_bom(file).len()], root.to_string().as_bytes()].concat())
}

/// As [`edit`], but a file that says nothing any more becomes empty.
pub fn prune(file: &[u8], change: impl FnOnce(&CstObject)) -> Result<Vec<u8>> {
    let pruned = edit(file, |settings| {
        change(settings);
        Ok(())
    })?;
    let says_nothing = matches!(&*squeezed(&pruned.to_str_lossy()), "{}" | r#"{"version":1}"#);
    Ok(if says_nothing { Vec::new() } else { pruned })
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Whether an object or an array has neither a member nor a comment.
fn is_empty(container: &impl ToString) -> bool {
    matches!(&*squeezed(&container.to_string()), "{}" | "[]")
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

pub fn add_version(settings: &CstObject) {
    if settings.get("version").is_none() {
        settings.insert(0, "version", 1.into());
    }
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

/// A command that an event runs.
struct Handler {
    node: CstNode,
    command: CstStringLit,
    line: String,
}

/// The handlers in an event's list, whether they stand in it or in its groups.
fn handlers(list: &CstArray) -> Vec<Handler> {
    let handler = |node: CstNode| {
        let command = node.as_object()?.get("command")?.value()?.as_string_lit()?;
        Some(Handler { line: command.decoded_value().ok()?, command, node })
    };
    let members = |node: CstNode| group(&node).map_or(vec![node], |group| group.elements());
    list.elements().into_iter().flat_map(members).filter_map(handler).collect()
}

fn group(node: &CstNode) -> Option<CstArray> {
    node.as_object()?.array_value("hooks")
}

pub fn has_hook(settings: &CstObject, event: &str, hook: Hook) -> bool {
    let list = settings.object_value("hooks").and_then(|hooks| hooks.array_value(event));
    list.iter().flat_map(handlers).any(|handler| handler.line.contains(&hook.to_string()))
}

/// The bare command, which an earlier release wrote, becomes the line.
pub fn add_hook(settings: &CstObject, event: &str, hook: Hook, value: &CstInputValue) -> Result<()> {
    let hooks = settings.object_value_or_create("hooks").ok_or("`hooks` is not an object")?;
    let list = hooks.array_value_or_create(event).ok_or(format!("`hooks.{event}` is not an array"))?;
    for handler in handlers(&list).into_iter().filter(|handler| handler.line == hook.to_string()) {
        handler.command.replace_with(hook.line().into());
    }
    if !has_hook(settings, event, hook) {
        list.append(value.clone());
    }
    Ok(())
}

/// A line that the user has changed may do more than call backlock, so it stays.
pub fn remove_hook(settings: &CstObject, event: &str, hook: Hook) {
    let Some(hooks) = settings.object_value("hooks") else { return };
    let Some(list) = hooks.array_value(event) else { return };
    let is_empty_group = |node: &CstNode| group(node).is_some_and(|group| is_empty(&group));
    let filled: Vec<CstNode> = list.elements().into_iter().filter(|node| !is_empty_group(node)).collect();
    let is_ours = |handler: &Handler| handler.line == hook.line() || handler.line == hook.to_string();
    handlers(&list).into_iter().filter(is_ours).for_each(|handler| handler.node.remove());
    filled.into_iter().filter(is_empty_group).for_each(CstNode::remove);
    remove_if_empty(&hooks, event);
    remove_if_empty(settings, "hooks");
}
