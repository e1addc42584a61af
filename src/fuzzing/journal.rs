//! The input is a lock journal.

use bstr::ByteSlice;

use crate::store::journal::entries::{JournalLine, read};

fn line(entry: &JournalLine) -> String {
    serde_json::to_string(entry).expect("an entry can be written")
}

fn open_in(parts: &[&[u8]]) -> Vec<String> {
    read(&parts.concat()).open.iter().map(line).collect()
}

pub fn journal(input: &[u8]) {
    let reading = read(input);
    let open: Vec<String> = reading.open.iter().map(line).collect();
    assert!(open.len() + reading.skipped.len() <= input.lines().count(), "a line counts twice");
    assert_eq!(open_in(&[open.join("\n").as_bytes()]), open, "the open locks do not read back");
    assert_eq!(open_in(&[&input.replace("\n", "\r\n")]), open, "CRLF changes the answer");
    let Some(first) = reading.open.first() else { return };
    let release = line(&JournalLine { status: "released".into(), ..first.clone() });
    let release = release.as_bytes();
    assert_eq!(open_in(&[input, b"\n", release]), open[1..], "a release frees more or less than its own file");
    assert_eq!(open_in(&[input, b"\n", &release[..input.len() % release.len()]]), open, "a torn line counts");
}
