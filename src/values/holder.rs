//! Who holds a lock or a claim.

use std::str::FromStr;

use derive_more::Display;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// A holder's name. One read from a file is kept as typed, so that a bad name still holds its lock while the
/// `holder-id` rule complains; one given to a command must parse.
#[derive(Clone, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Holder(String);

impl Holder {
    pub fn as_typed(name: &str) -> Self {
        Holder(name.to_owned())
    }

    /// A valid holder made from any words, such as a user and a host name.
    pub fn from_words(words: &[&str]) -> Self {
        let parts = words.iter().flat_map(|word| word.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let mut name = parts.filter(|part| !part.is_empty()).map(|part| format!("{part:.24}")).join("-").to_lowercase();
        // The last words are the ones that make it unique.
        while name.len() > 120 {
            name.remove(0);
        }
        let holder = Holder(name);
        if holder.fault().is_some() { Holder(format!("user-{holder}")) } else { holder }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Why it is no valid name, if it is not.
    pub fn fault(&self) -> Option<&'static str> {
        let name = &self.0;
        let is_barred = |c: char| c.is_whitespace() || c.is_control() || c == '|' || c == '`';
        let is_anonymous = name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("anon"));
        let faults = [
            (name.is_empty(), "the holder is empty"),
            (name.contains('@'), "a holder has no `@`: an e-mail address cannot tell one person's sessions apart"),
            (name.contains(is_barred), "a holder has no space, `|`, backtick or control character"),
            (is_anonymous, "an anonymous holder cannot be found or asked"),
            (name.len() > 200, "a holder has at most 200 bytes"),
        ];
        faults.into_iter().find_map(|(applies, fault)| applies.then_some(fault))
    }
}

impl FromStr for Holder {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let holder = Holder::as_typed(name);
        holder.fault().map_or(Ok(holder), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_words_make_a_valid_holder() {
        assert_eq!(Holder::from_words(&["Ann Lee", "box.local", "a4f2"]).as_str(), "ann-lee-box-local-a4f2");
        for words in [&["anonymous", "x"][..], &[""], &["a@b|c"], &[&"é ".repeat(300)]] {
            assert_eq!(Holder::from_words(words).fault(), None, "{words:?}");
        }
    }
}
