//! The manual's command pages, made from clap's definitions. The test fails if the committed pages are stale, and
//! writes them under `TRYCMD=overwrite`, as `tests/docs.rs` does for the examples.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fs};

use clap::{Arg, Command, CommandFactory};

use super::{grouped, manual};
use crate::cli::Cli;

const FOLDER: &str = "docs/reference/commands";
const REGENERATE: &str = "TRYCMD=overwrite cargo test --lib command_pages";

/// Each page's text, by its file's name.
fn pages() -> BTreeMap<String, String> {
    let root = manual(&Cli::command());
    let commands = root.get_subcommands().map(|command| (format!("{}.md", command.get_name()), page(command)));
    let marked = |text| format!("<!-- Generated from src/cli. To update: {REGENERATE} -->\n\n{text}");
    commands.chain([("README.md".to_owned(), index(&root))]).map(|(name, text)| (name, marked(text))).collect()
}

fn index(root: &Command) -> String {
    let mut text = "# Commands\n\n`backlock help COMMAND` prints each of these pages in a terminal.\n".to_owned();
    for (heading, commands) in grouped(root) {
        text += &format!("\n## {heading}\n\n| Command | Does |\n|---|---|\n");
        for command in commands {
            let name = command.get_name();
            text += &format!("| [`{name}`]({name}.md) | {} |\n", cell(&about(command)));
        }
    }
    let global = root.get_arguments().filter(|argument| argument.is_global_set());
    format!("{text}\n## Options of every command\n{}", table(global))
}

fn page(command: &Command) -> String {
    let after = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let (examples, prose): (Vec<&str>, Vec<&str>) = after.split("\n\n").partition(|part| part.starts_with("Example"));
    let examples: String = examples.iter().flat_map(|block| block.lines().skip(1)).map(example).collect();
    let prose: String = prose.iter().map(|paragraph| format!("\n{}\n", escaped(paragraph))).collect();
    let usage = command.clone().render_usage().to_string();
    let own = command.get_arguments().filter(|argument| !argument.is_global_set() && argument.get_id() != "help");
    format!(
        "# backlock {}\n\n{}.\n\n```sh\n{examples}```\n{prose}\n## Usage\n\n```text\n{}\n```\n{}\n\
         See also [all commands](README.md), and [exit codes and JSON](../output.md).\n",
        command.get_name(),
        escaped(&about(command)),
        usage.trim_start_matches("Usage: "),
        table(own),
    )
}

/// The remark that follows a wide gap becomes a comment.
fn example(line: &str) -> String {
    let line = line.trim();
    let remark = line.split_once("  ").map_or("", |(_, remark)| remark.trim_start());
    let command = &line[..line.len() - remark.len()];
    if remark.is_empty() { format!("{command}\n") } else { format!("{command}# {remark}\n") }
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let mut shown: Vec<&Arg> = arguments.filter(|argument| !argument.is_hide_set()).collect();
    shown.sort_by_key(|argument| !argument.is_positional());
    let rows: String = shown.into_iter().map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn row(argument: &Arg) -> String {
    let short = argument.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let mut meaning = argument.get_help().map(ToString::to_string).unwrap_or_default();
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let names: Vec<&str> = values.iter().map(|value| value.get_name()).collect();
        if !names.is_empty() {
            meaning += &format!(" [possible values: {}]", names.join(", "));
        }
        if let [default] = argument.get_default_values() {
            meaning += &format!(" [default: {}]", default.to_string_lossy());
        }
    }
    format!("| {} | {} |\n", cell(&format!("`{short}{argument}`")), cell(&meaning))
}

fn cell(text: &str) -> String {
    escaped(text).replace('|', "\\|")
}

/// Help is plain text, but for what stands in backticks.
fn escaped(text: &str) -> String {
    let plain = |part: &str| part.replace('*', "\\*").replace('<', "\\<");
    let parts = text.split('`').enumerate().map(|(at, part)| if at % 2 == 0 { plain(part) } else { part.to_owned() });
    parts.collect::<Vec<_>>().join("`")
}

#[test]
fn command_pages_say_what_the_help_says() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(FOLDER);
    let (wanted, overwrite) = (pages(), env::var_os("TRYCMD").is_some_and(|mode| mode == "overwrite"));
    let found = fs::read_dir(&folder).into_iter().flatten().map(|entry| entry.unwrap().file_name());
    let found = found.filter_map(|name| name.into_string().ok()).filter(|name| name.ends_with(".md"));
    let mut stale: BTreeSet<String> = found.chain(wanted.keys().cloned()).collect();
    let committed = |name: &str| fs::read_to_string(folder.join(name)).ok().map(|text| text.replace("\r\n", "\n"));
    stale.retain(|name| committed(name).as_ref() != wanted.get(name));
    assert!(overwrite || stale.is_empty(), "{stale:?} in {FOLDER} are stale. Run `{REGENERATE}`.");
    for name in stale {
        fs::create_dir_all(&folder).unwrap();
        match wanted.get(&name) {
            Some(text) => fs::write(folder.join(name), text).unwrap(),
            None => fs::remove_file(folder.join(name)).unwrap(),
        }
    }
}
