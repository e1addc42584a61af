//! Writing choices into `.backlock.toml`, and leaving the rest of it as it is.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use toml_edit::{Array, Document, Item, Value};

use super::{Edit, marked};
use crate::git::Repo;
use crate::store::settings::{self, LockRef, Protocol, Settings, WriteBack};
use crate::values::{Context, Error, Result, Status, text};

/// With no `lock_ref`, the one that the settings have stays.
pub fn choose_shared_ref(repo: &Repo, settings: &Settings, lock_ref: Option<&LockRef>) -> Result<Option<Edit>> {
    let branch = lock_ref.and_then(|name| name.as_str().strip_prefix("refs/heads/"));
    let worked_on = [repo.current_branch()?, settings.find_trunk(repo)?.map(|trunk| trunk.branch)];
    if let Some(branch) = branch.filter(|branch| worked_on.iter().flatten().any(|each| each == branch)) {
        return Err(Error::usage(format!("the branch {branch} holds your work, and the lock ref can hold only locks"))
            .hint("Name a new branch, as in `backlock install --shared-ref=locks`."));
    }
    Edit::plan(repo, settings::FILE, |file| {
        let file = with_protocol(file, Protocol::SharedRef)?;
        lock_ref.map_or(Ok(file.clone()), |name| set(&file, "lock-ref", name.as_str().into()))
    })
}

pub fn with_protocol(file: &[u8], protocol: Protocol) -> Result<Vec<u8>> {
    set(file, "protocol", if protocol == Protocol::SharedRef { "shared-ref" } else { "branch" }.into())
}

pub fn with_write_back(file: &[u8], write_back: WriteBack) -> Result<Vec<u8>> {
    set(file, "write-back", if write_back == WriteBack::Sync { "sync" } else { "release" }.into())
}

pub fn with_list<'a>(file: &[u8], key: &str, values: impl Iterator<Item = &'a str>) -> Result<Vec<u8>> {
    set(file, key, values.collect())
}

/// For a file that has no `[statuses]` yet.
pub fn with_statuses(file: Vec<u8>, statuses: &[(Status, String)]) -> Vec<u8> {
    let mut words: BTreeMap<&str, Array> = BTreeMap::new();
    statuses.iter().for_each(|(status, word)| words.entry(status.as_str()).or_default().push(word));
    let lines: String = words.iter().map(|(status, words)| format!("{status} = {words}\n")).collect();
    if lines.is_empty() { file } else { [&file, format!("\n[statuses]\n{lines}").as_bytes()].concat() }
}

/// Sets a top-level key. The parser only finds the place, so line ends and bytes that are not UTF-8 survive.
fn set(file: &[u8], key: &str, value: Value) -> Result<Vec<u8>> {
    let body = text::without_bom(file);
    let same_length = |chunk: std::str::Utf8Chunk| format!("{}{}", chunk.valid(), "?".repeat(chunk.invalid().len()));
    let source: String = <[u8]>::utf8_chunks(body).map(same_length).collect();
    let document = Document::parse(source).context(format_args!("read {}", settings::FILE))?;
    let quoted = value.to_string();
    let new = match document.get(key).map(|item| (item.as_str(), item.span())) {
        Some((Some(old), _)) if Some(old) == value.as_str() => body.to_vec(),
        Some((_, Some(span))) => marked::splice(body, span, quoted),
        _ => {
            let values = document.iter().map(|(_, item)| item).filter(|item| item.is_value());
            let end_of_line = |at: usize| body[at..].find_byte(b'\n').map_or(body.len(), |end| at + end + 1);
            let at = values.filter_map(Item::span).map(|span| end_of_line(span.end)).max().unwrap_or(0);
            let gap = if marked::is_unterminated(&body[..at]) { "\n" } else { "" };
            marked::splice(body, at..at, format!("{gap}{key} = {quoted}\n").replace('\n', text::line_end(body)))
        }
    };
    Ok([&file[..file.len() - body.len()], &new].concat())
}
