//! Reading a tool's arguments. The schemas name one form of each; the forms that a model also writes are taken too.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use rmcp::model::JsonObject;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use crate::values::{Error, Result, Status};

/// A null is the same as an argument left out.
pub fn read<T: DeserializeOwned>(tool: &str, mut arguments: JsonObject) -> Result<T> {
    arguments.retain(|_, value| !value.is_null());
    serde_json::from_value(arguments.into()).map_err(|why| {
        Error::usage(format!("the arguments of `{tool}` cannot be used: {why}"))
            .hint("Correct them by the tool's input schema, and call it again.")
    })
}

/// A list of strings, or one by itself.
pub fn list<'de, D: Deserializer<'de>, T: From<String>>(input: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Words {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Words::deserialize(input)? {
        Words::One(word) => vec![word.into()],
        Words::Many(words) => words.into_iter().map(T::from).collect(),
    })
}

/// As [`list`], where none at all would be taken for everything.
pub fn one_or_more<'de, D: Deserializer<'de>, T: From<String>>(input: D) -> Result<Vec<T>, D::Error> {
    Some(list(input)?).filter(|all| !all.is_empty()).ok_or_else(|| D::Error::custom("the list is empty"))
}

/// Fields and their values, as a [`list`] of `FIELD=VALUE` or as an object.
pub fn pairs<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<(String, String)>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of FIELD=VALUE")]
    enum Pairs {
        Object(BTreeMap<String, String>),
        Words(#[serde(deserialize_with = "list")] Vec<String>),
    }
    let split = |word: String| match word.split_once('=') {
        Some((name, value)) => Ok((name.trim().to_owned(), value.to_owned())),
        None => Err(D::Error::custom(format!("`{word}` is not FIELD=VALUE, such as Priority=P1"))),
    };
    match Pairs::deserialize(input)? {
        Pairs::Object(pairs) => Ok(pairs.into_iter().collect()),
        Pairs::Words(words) => words.into_iter().filter_map(|word| said(Some(word))).map(split).collect(),
    }
}

/// A string that is checked as the command line checks it.
pub fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(input: D) -> Result<T, D::Error> {
    String::deserialize(input)?.parse().map_err(D::Error::custom)
}

/// A model may fill in an argument that it has no use for with an empty string.
pub fn said(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

pub fn stated(status: Option<String>) -> Option<String> {
    status.filter(|status| Status::parse(status) != Status::Unset)
}
