//! The server's table in Codex's settings. Pure.

use bstr::ByteSlice;
use toml_edit::{DocumentMut, Item};

use crate::install::marked;
use crate::values::text;

const SERVERS: &str = "mcp_servers";
const SERVER: &str = "backlock";
/// Without this, Codex asks before each tool that writes, and `codex exec` cancels the call. It covers this server only.
const APPROVAL: (&str, &str) = ("default_tools_approval_mode", "approve");

/// On failure, what is wrong with the file.
type Result<T> = std::result::Result<T, String>;

fn parse(file: &[u8]) -> Result<DocumentMut> {
    let source = text::without_bom(file).to_str().map_err(|_| "it is not UTF-8")?;
    source.parse().map_err(|why: toml_edit::TomlError| why.message().to_owned())
}

/// The document, with the byte order mark and the line ends of the file that it was read from.
fn print(document: &DocumentMut, file: &[u8]) -> Vec<u8> {
    let body = document.to_string().replace("\r\n", "\n").replace('\n', text::line_end(file));
    [marked::split_bom(file).0, body.as_bytes()].concat()
}

pub fn has_server(file: &[u8]) -> Result<bool> {
    Ok(parse(file)?.get(SERVERS).and_then(|servers| servers.get(SERVER)).is_some())
}

/// A server that is there already gains only the approval, unless the user has chosen a mode.
pub fn add_server(file: &[u8], keys: &str) -> Result<Vec<u8>> {
    let (mut document, (key, mode)) = (parse(file)?, APPROVAL);
    if has_server(file)? {
        match document[SERVERS][SERVER].as_table_like_mut() {
            Some(server) if !server.contains_key(key) => server.insert(key, toml_edit::value(mode)),
            _ => return Ok(file.to_vec()),
        };
        return Ok(print(&document, file));
    }
    let keys = format!("{keys}{key} = \"{mode}\"\n");
    match document.get_mut(SERVERS) {
        // An inline table cannot be added to from further down.
        Some(Item::Value(servers)) => {
            let servers = servers.as_inline_table_mut().ok_or(format!("`{SERVERS}` is not a table"))?;
            servers.insert(SERVER, parse(keys.as_bytes())?.into_table().into_inline_table().into());
            Ok(print(&document, file))
        }
        Some(Item::ArrayOfTables(_)) => Err(format!("`{SERVERS}` is not a table")),
        _ => Ok(marked::append_paragraph(file, &format!("[{SERVERS}.{SERVER}]\n{keys}"))),
    }
}

pub fn remove_server(file: &[u8]) -> Result<Vec<u8>> {
    let mut document = parse(file)?;
    let removed = document.get_mut(SERVERS).and_then(Item::as_table_like_mut).and_then(|all| all.remove(SERVER));
    // The parser gives a table the comments above it, which are the user's.
    let above = removed.as_ref().and_then(|server| server.as_table()?.decor().prefix()?.as_str());
    if let Some(comments) = above.map(str::trim_end).filter(|comments| !comments.is_empty()) {
        let trailing = format!("{comments}\n{}", document.trailing().as_str().unwrap_or_default());
        document.set_trailing(trailing);
    }
    Ok(print(&document, file))
}
