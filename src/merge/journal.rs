//! Merging append-only files: both sides' new lines stay, in timestamp order.

use bstr::ByteSlice;
use chrono::DateTime;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::form::Form;
use super::{Merged, Side, Sides};
use crate::backlog::lines;
use crate::values::Time;
use crate::values::text::{self, NotText};

/// Seconds and nanoseconds.
type Stamp = (Time, u32);

pub fn merge_journal(texts: Sides<&[u8]>) -> Result<Merged, NotText> {
    texts.try_map(text::check)?;
    // Without a last newline, the next line that a tool appends would be torn.
    let mut form = Form::of(texts);
    form.has_last_newline = true;
    let texts = texts.map(|text| form.level(text));
    let lines = texts.as_ref().map(|text| lines::split(text));
    let shared = lines.base.iter().zip(&lines.ours).zip(&lines.theirs);
    let shared = shared.take_while(|((base, ours), theirs)| base == ours && base == theirs).count();
    let new = in_order(lines.as_ref().map(|lines| &lines[shared..]));
    Ok(form.restore(Merged::clean(bstr::concat(lines.base[..shared].iter().chain(&new)))))
}

fn in_order<'a>(lines: Sides<&[&'a [u8]]>) -> Vec<&'a [u8]> {
    let counts = lines.map(|lines| lines.iter().counts());
    // A line that both sides added is one event, seen twice.
    let wanted = |line| counts.as_ref().map(|counts| counts.get(line).copied().unwrap_or(0)).either();
    let mut unwritten = FxHashMap::default();
    let last = Side::with_greatest(|side| lines[side]);
    let mut stamped = Vec::new();
    for side in [last.other(), last] {
        // A line with no time of its own stays behind the line before it.
        let mut at = None;
        for line in lines[side] {
            at = stamp(line).or(at);
            if let left @ 1.. = unwritten.entry(line).or_insert_with(|| wanted(line)) {
                *left -= 1;
                stamped.push((at, *line));
            }
        }
    }
    stamped.sort_by_key(|(at, _)| *at);
    stamped.into_iter().map(|(_, line)| line).collect()
}

/// The `timestamp` of a JSON line, or the time that a plain line starts with.
fn stamp(line: &[u8]) -> Option<Stamp> {
    let json = serde_json::from_slice::<serde_json::Value>(line).ok();
    let text = match &json {
        Some(json) => ["timestamp", "ts", "time"].iter().find_map(|key| json[key].as_str())?,
        None => line.fields().next()?.to_str().ok()?,
    };
    Some((text.parse().ok()?, DateTime::parse_from_rfc3339(text).map_or(0, |time| time.timestamp_subsec_nanos())))
}
