//! The journal's lines, and which of them still hold a file. Pure.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::values::Time;
use crate::values::pattern::Pattern;
use crate::values::text::without_bom;

pub const TOOL: &str = "backlock";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JournalLine {
    pub timestamp: Time,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub agent: String,
    /// Some tools write a number.
    #[serde(default)]
    pub session_id: Value,
    pub file: Pattern,
    pub status: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
}

fn null_as_empty<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

pub struct Reading {
    /// The `locked` lines that their session has not released, however old.
    pub open: Vec<JournalLine>,
    /// The number of each line that was skipped, and why.
    pub skipped: Vec<(usize, String)>,
}

pub fn read(bytes: &[u8]) -> Reading {
    let (mut entries, mut skipped) = (Vec::<JournalLine>::new(), Vec::new());
    // A tool that appends may put a BOM before any line.
    for (index, line) in bytes.lines().map(without_bom).enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        match serde_json::from_str(&line.to_str_lossy()) {
            Ok(entry) => entries.push(entry),
            Err(why) if why.is_data() => skipped.push((index + 1, why.to_string().replace(" at line 1 ", " at "))),
            Err(_) => skipped.push((index + 1, "it is torn, or is not JSON".into())),
        }
    }
    entries.sort_by_key(|entry| entry.timestamp);
    let mut open = BTreeMap::new();
    for entry in entries {
        let key = (entry.file.clone(), entry.agent.clone(), entry.session_id.to_string());
        match entry.status.trim().to_lowercase().as_str() {
            "locked" => open.insert(key, entry),
            "released" => open.remove(&key),
            _ => None,
        };
    }
    Reading { open: open.into_values().collect(), skipped }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(minute: u8, session: &str, file: &str, status: &str) -> String {
        format!(
            r#"{{"timestamp": "2026-04-18T14:{minute:02}:00Z", "agent": "codex", "session_id": "{session}", "file": "{file}", "status": "{status}"}}"#
        )
    }

    #[test]
    fn only_its_own_session_releases_a_file() {
        let lines = [
            line(0, "s1", ".agents/a.md", "locked"),
            line(1, "s2", ".agents/a.md", "released"),
            line(2, "s1", r".\\.agents\\b.md", "locked"),
            line(3, "s1", ".agents/b.md", "released"),
        ];
        let open = read(format!("\u{FEFF}{}", lines.join("\r\n")).as_bytes()).open;
        assert_eq!(open.iter().map(|entry| entry.file.as_str()).collect::<Vec<_>>(), [".agents/a.md"]);
    }

    #[test]
    fn a_line_that_cannot_be_read_is_skipped_with_its_cause() {
        let whole = line(0, "s1", ".agents/a.md", "locked");
        let reading = read(format!("{}\n{}\n{whole}\n", &whole[..40], whole.replace(":00Z", ":00")).as_bytes());
        assert_eq!(reading.open.len(), 1);
        assert!(
            matches!(&reading.skipped[..], [(1, torn), (2, zone)] if torn.contains("torn") && zone.contains("no time zone"))
        );
    }
}
