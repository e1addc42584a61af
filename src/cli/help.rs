//! What is made from the command line's own definitions: the grouped help, shell completions and the man pages.

#[cfg(test)]
mod pages;

use std::fmt::Write;

use camino::Utf8PathBuf;
use clap::Subcommand;
use clap_complete::Shell;
use clap_mangen::Man;
use serde_json::json;

use super::output::{self, Exit, GOOD, Printer};
use crate::values::text::count;
use crate::values::{Context, Error, Result};

/// The daily ones come first. A test sees to it that each command is in a group.
const GROUPS: [(&str, &[&str]); 10] = [
    ("Work an item", &["next", "acquire", "show", "refresh", "done", "release", "handoff"]),
    ("See what is going on", &["board", "status", "log"]),
    ("Claim paths", &["claim", "unclaim", "heartbeat"]),
    ("Talk to other holders", &["say", "inbox"]),
    ("Keep the backlog", &["new", "set", "sync", "archive"]),
    ("Run agents", &["run", "land", "mcp", "guard", "recap"]),
    ("Merge", &["mend", "resolve", "renumber", "check"]),
    ("Get out of trouble", &["doctor", "override", "sweep", "restore"]),
    ("Set up", &["init", "install", "whoami", "uninstall"]),
    ("Get help", &["completions", "man"]),
];

const EXAMPLES: &str = "Examples:
  backlock init                                  once per repository
  backlock install                               once in each other clone
  backlock next --acquire                        lock the best ready item
  backlock claim src/api --intent 'add paging'   say what you will edit
  backlock done BL-0428                          say that the work is finished
  backlock board                                 see the whole project
  backlock help acquire                          more on one command";

const REFERENCE: &str = "Exit status:
  0  done
  1  a rule is broken, or a conflict is left
  2  bad usage, settings or input
  3  refused: someone else holds it, it is finished, or there is nothing to pick
  4  the remote is unreachable or denied the push; nothing was granted

Environment:
  BACKLOCK_HOLDER  the name to act under, unless --holder gives one
  BACKLOCK_NOW     pins the clock, such as 2026-04-18T14:00:00Z
  NO_COLOR         turns colour off";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  eval \"$(backlock completions bash)\"                  in ~/.bashrc
  eval \"$(backlock completions zsh)\"                   in ~/.zshrc, after compinit
  backlock completions fish | source                   in ~/.config/fish/config.fish
  backlock completions powershell | Out-String | iex   in $PROFILE")]
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
    /// Print the man page, or write one for each command
    #[command(after_help = "Examples:
  backlock man | man -l -
  backlock man acquire | man -l -
  backlock man --dir ~/.local/share/man/man1")]
    Man {
        /// Print this command's page
        command: Option<String>,
        /// Write every page into this folder
        #[arg(long, value_name = "FOLDER", conflicts_with = "command")]
        dir: Option<Utf8PathBuf>,
    },
}

/// `all` is the whole command line's definition, here and below.
pub fn run(command: Command, all: &clap::Command, printer: Printer) -> Result<Exit> {
    match command {
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut public(all), env!("CARGO_PKG_NAME"), &mut script);
            print_file(printer, "script", &script);
        }
        Command::Man { dir: Some(folder), .. } => {
            let written =
                std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(manual(all), &folder));
            written.context(format_args!("write to {folder}"))?;
            let pages = 1 + manual(all).get_subcommands().count();
            printer.result(&json!({ "folder": folder, "pages": pages }), |out| {
                out.labelled(GOOD, "wrote", format!("{} in {folder}", count(pages, "page")));
            });
        }
        Command::Man { command, .. } => print_file(printer, "page", &man_page(all, command.as_deref())?),
    }
    Ok(Exit::DONE)
}

fn print_file(printer: Printer, key: &str, content: &[u8]) {
    if printer.json {
        output::json(&json!({ key: String::from_utf8_lossy(content) }));
    } else {
        output::stdout(content);
    }
}

fn man_page(all: &clap::Command, name: Option<&str>) -> Result<Vec<u8>> {
    let root = manual(all);
    let command = name.map_or(Some(&root), |name| root.find_subcommand(name)).ok_or_else(|| {
        Error::usage(format!("there is no command `{}`", name.unwrap_or_default())).hint("See `backlock --help`.")
    })?;
    let mut page = Vec::new();
    Man::new(command.clone()).render(&mut page).context("write the man page")?;
    Ok(page)
}

/// The definitions without the commands that only git calls.
fn public(all: &clap::Command) -> clap::Command {
    let commands = grouped(all).into_iter().flat_map(|(_, commands)| commands).cloned();
    clap::Command::new(env!("CARGO_PKG_NAME"))
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .args(all.get_arguments())
        .subcommands(commands.zip(0..).map(|(command, place)| command.display_order(place)))
}

fn manual(all: &clap::Command) -> clap::Command {
    let mut root = public(all).disable_help_subcommand(true).after_help(format!("{EXAMPLES}\n\n{REFERENCE}"));
    root.build();
    root
}

fn grouped(root: &clap::Command) -> Vec<(&'static str, Vec<&clap::Command>)> {
    let commands = |names: &[&str]| names.iter().filter_map(|name| root.find_subcommand(name)).collect();
    GROUPS.iter().map(|(heading, names)| (*heading, commands(names))).collect()
}

/// The definitions with the top page's text, which is put together only when help is asked for.
pub fn with_overview(root: clap::Command) -> clap::Command {
    let (header, literal) = (root.get_styles().get_header(), root.get_styles().get_literal());
    let groups = grouped(&root);
    let width = groups.iter().flat_map(|(_, commands)| commands).map(|each| each.get_name().len()).max().unwrap_or(0);
    let mut listing = String::new();
    for (heading, commands) in groups {
        writeln!(listing, "{header}{heading}:{header:#}").ok();
        for command in commands {
            let about = command.get_about().cloned().unwrap_or_default();
            writeln!(listing, "  {literal}{:width$}{literal:#}  {about}", command.get_name()).ok();
        }
        listing.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{header}Options:{header:#}\n{{options}}{{after-help}}"
    );
    root.help_template(template).after_help(EXAMPLES).after_long_help(format!("{EXAMPLES}\n\n{REFERENCE}"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn the_groups_name_each_visible_command_once() {
        let root = Cli::command();
        let mut visible: Vec<&str> =
            root.get_subcommands().filter(|each| !each.is_hide_set()).map(clap::Command::get_name).collect();
        let mut listed: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        visible.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, visible);
    }

    #[test]
    fn every_command_and_argument_is_described() {
        with_overview(Cli::command()).debug_assert();
        for command in public(&Cli::command()).get_subcommands() {
            assert!(command.get_about().is_some(), "{command}");
            for argument in command.get_arguments() {
                assert!(argument.get_help().is_some(), "{command} {}", argument.get_id());
            }
        }
    }
}
