//! Writing choices into `.backlock.toml`, and leaving the rest of it as it is.

use bstr::ByteSlice;
use toml_edit::{Document, Item, Value};

use super::{Edit, marked};
use crate::git::Repo;
use crate::store::settings;
use crate::values::{Context, Result, text};

/// Sets these top-level `keys`, and adds the text of `tables` at the end.
pub fn plan(repo: &Repo, part: &'static str, keys: &[(&str, Value)], tables: &str) -> Result<Option<Edit>> {
    Edit::plan(repo, part, settings::FILE.into(), |file| {
        let (bom, body) = marked::split_bom(file);
        let body = keys.iter().try_fold(body.to_vec(), |body, (key, value)| set(&body, key, value))?;
        Ok([bom, &body, tables.as_bytes()].concat())
    })
}

/// The parser only finds the place, so line ends and bytes that are not UTF-8 survive.
fn set(body: &[u8], key: &str, value: &Value) -> Result<Vec<u8>> {
    let same_length = |chunk: std::str::Utf8Chunk| format!("{}{}", chunk.valid(), "?".repeat(chunk.invalid().len()));
    let source: String = <[u8]>::utf8_chunks(body).map(same_length).collect();
    let document = Document::parse(source).context(format_args!("read {}", settings::FILE))?;
    Ok(match document.get(key).map(|item| (item.as_str(), item.span())) {
        Some((Some(old), _)) if Some(old) == value.as_str() => body.to_vec(),
        Some((_, Some(span))) => marked::splice(body, span, value.to_string()),
        _ => {
            let values = document.iter().map(|(_, item)| item).filter(|item| item.is_value());
            let end_of_line = |at: usize| body[at..].find_byte(b'\n').map_or(body.len(), |end| at + end + 1);
            let at = values.filter_map(Item::span).map(|span| end_of_line(span.end)).max().unwrap_or(0);
            let gap = if marked::is_unterminated(&body[..at]) { "\n" } else { "" };
            marked::splice(body, at..at, format!("{gap}{key} = {value}\n").replace('\n', text::line_end(body)))
        }
    })
}
