//! Writing a Status as its file writes them.

use std::ops::Range;

use bstr::ByteSlice;
use itertools::Itertools;

use super::Vocabulary;
use super::lines::inline;
use crate::values::Status;

impl Vocabulary<'_> {
    /// How these values most often spell a status. A value with a remark gives only its name.
    pub fn commonest<'v>(self, status: &Status, values: impl Iterator<Item = &'v [u8]>) -> Option<&'v [u8]> {
        let spelled = values.counts().into_iter().filter_map(|(value, count)| {
            let (_, name) = self.find_status(value).filter(|(found, _)| found == status)?;
            Some((count, if has_remark(value, &name) { &value[name] } else { value }))
        });
        spelled.max().map(|(_, spelling)| spelling)
    }

    /// A new value for `status`, like these others.
    pub fn spelled_among(self, status: &Status, values: &[&[u8]]) -> Vec<u8> {
        let is_bare = |value: &&[u8]| self.find_status(value).is_some_and(|(_, name)| !has_remark(value, &name));
        let values = values.iter().copied();
        self.respelled(values.clone().find(is_bare).unwrap_or_default(), status, self.commonest(status, values))
    }

    /// A value for `status` in place of `old`, whose remarks stay. Without an `example` from the file it is the
    /// team's word, or else backlock's in the letter case and markup of `old`.
    pub fn respelled(self, old: &[u8], status: &Status, example: Option<&[u8]>) -> Vec<u8> {
        let found = self.find_status(old);
        let example = example.and_then(|example| Some((example, self.find_status(example)?.1)));
        let name = match &example {
            Some((example, name)) => example[name.clone()].to_vec(),
            None => self.name_like(found.as_ref().map_or(old, |(_, name)| &old[name.clone()]), status).into_bytes(),
        };
        match (found, example) {
            (Some((same, _)), _) if same == *status => old.to_vec(),
            (Some((_, old_name)), Some((example, name))) if old[old_name.end..] == example[name.end..] => {
                example.to_vec()
            }
            (Some((_, old_name)), _) if has_remark(old, &old_name) => {
                [&markup(&old[..old_name.start]), &name, &old[old_name.end..]].concat()
            }
            (_, Some((example, _))) => example.to_vec(),
            (Some((_, old_name)), None) => {
                [markup(&old[..old_name.start]), name, markup(&old[old_name.end..]).trim_end().to_vec()].concat()
            }
            (None, None) => name,
        }
    }

    fn name_like(self, model: &[u8], status: &Status) -> String {
        if let Some(word) = self.word_for(status).or((!status.is_known()).then(|| status.as_str())) {
            return inline(word);
        }
        let has_lower_case = model.iter().any(u8::is_ascii_lowercase);
        let is_capital = model.first().is_some_and(u8::is_ascii_uppercase);
        let joint = model.iter().find(|byte| b" _-".contains(byte)).map(|byte| char::from(*byte));
        let joint = joint.unwrap_or(if is_capital { ' ' } else { '-' }).to_string();
        let cased = |word: &str| match (is_capital, has_lower_case) {
            (true, false) => word.to_uppercase(),
            (true, true) => word[..1].to_uppercase() + &word[1..],
            (false, _) => word.to_owned(),
        };
        status.as_str().split('-').map(cased).join(&joint)
    }
}

fn has_remark(value: &[u8], name: &Range<usize>) -> bool {
    value[name.end..].chars().any(char::is_alphanumeric)
}

/// The decoration beside a name without its symbols, which stood for the old status.
fn markup(decoration: &[u8]) -> Vec<u8> {
    let kept = decoration.iter().copied().filter(|byte| byte.is_ascii() && (decoration.is_ascii() || *byte != b' '));
    kept.collect()
}
