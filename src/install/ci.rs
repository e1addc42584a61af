//! The workflow that `install --ci` writes. Once written it is the team's, but for the line that names backlock's source.

use std::str::FromStr;

use bstr::ByteSlice;
use saphyr_parser::{Event, Parser};

use super::Check;
use super::edit::{Edit, contents};
use crate::git::Repo;
use crate::store::settings::Settings;
use crate::values::text::{json, without_bom};
use crate::values::{Error, Result};

const PART: &str = "CI workflow";

const ACTIONS: &str = include_str!("recipes/github-actions.yml");
const GITLAB: &str = include_str!("recipes/gitlab-ci.yml");
const SCRIPTS: [(&str, &str); 4] = [
    ("@INSTALL@", include_str!("recipes/install.sh")),
    ("@GITHUB-API@", include_str!("recipes/github-api.sh")),
    ("@GITLAB-API@", include_str!("recipes/gitlab-api.sh")),
    ("@LAND@", include_str!("recipes/land.sh")),
];
/// Starts a line that is not for Gitea, which has no merge queue and no apps.
const ONLY_GITHUB: &str = "@GITHUB@";

/// What a workflow of ours has, and one of the team's own lacks.
const MARK: &str = "# Written by `backlock install --ci`.";
const SOURCE_KEY: &str = "BACKLOCK_SOURCE: ";
const GITHUB_FILE: &str = ".github/workflows/backlock.yml";
const GITEA_FILE: &str = ".gitea/workflows/backlock.yml";
const GITLAB_FILE: &str = ".gitlab-ci.yml";
const GITLAB_INCLUDE: &str = ".gitlab/backlock.yml";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    Github,
    Gitlab,
    Gitea,
}

/// `URL#sha256=SUM` or `URL#COMMIT`. It is written into the workflow, because a fork's request gets none of the
/// repository's variables.
#[derive(Clone)]
pub struct Source(String);

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (url, pin) = text.split_once('#').unwrap_or((text, ""));
        let (true, Some((_, address))) = (is_plain(url, ":@~%+"), url.split_once("://")) else {
            return Err("give the URL of a release archive or of backlock's repository, then `#` and what pins it");
        };
        if address.split_once('@').is_some_and(|(user, _)| user.contains(':') || url.starts_with("http")) {
            return Err("the URL would be committed, so it must have no password or token");
        }
        let is_hex =
            |text: &str, fewest| (fewest..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit());
        match pin.strip_prefix("sha256=") {
            _ if url.ends_with(".zip") => Err("the workflow runs on Linux, so name the .tar.gz for that"),
            Some(sum) if is_hex(sum, 64) => Ok(Source(text.to_owned())),
            None if is_hex(pin, 7) && !url.ends_with(".tar.gz") => Ok(Source(text.to_owned())),
            _ => Err(
                "pin it: put `#sha256=` and the checksum after an archive's URL, or `#` and a commit after a repository's",
            ),
        }
    }
}

/// Whether the text means itself in YAML, in a host's expressions and patterns, and in a shell.
fn is_plain(text: &str, also: &str) -> bool {
    text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c) || also.contains(c))
}

pub struct Workflow {
    pub host: Host,
    pub source: Option<Source>,
}

impl Workflow {
    fn path(&self, repo: &Repo) -> Result<&'static str> {
        let has_folder = |path: &str| repo.top().map(|top| top.join(path).is_dir());
        Ok(match self.host {
            Host::Github => GITHUB_FILE,
            // Gitea reads GitHub's folder only while it has none of its own, so a new one would switch those workflows off.
            Host::Gitea if has_folder(".github/workflows")? && !has_folder(".gitea/workflows")? => GITHUB_FILE,
            Host::Gitea => GITEA_FILE,
            Host::Gitlab if repo.read_file(GITLAB_FILE.into())?.is_some_and(|own| !own.contains_str(MARK)) => {
                GITLAB_INCLUDE
            }
            Host::Gitlab => GITLAB_FILE,
        })
    }

    /// What the workflow still needs from a person is added to `to_do`.
    pub(super) fn plan(&self, repo: &Repo, settings: &Settings, to_do: &mut Vec<Check>) -> Result<Option<Edit>> {
        let (path, gitlab_file) = (self.path(repo)?, contents(repo, GITLAB_FILE));
        let edit = Edit::plan(repo, PART, path.into(), |old| {
            let text = match old {
                [] => self.recipe(&trunk(repo, settings)?, &gitlab_stage(&gitlab_file)).into_bytes(),
                _ if old.contains_str(MARK) => old.to_vec(),
                _ => {
                    return Err(Error::input(format!("{path} exists, and backlock did not write it"))
                        .hint("Rename or remove it, then run this again."));
                }
            };
            Ok(self.source.as_ref().and_then(|source| with_source(&text, source)).unwrap_or(text))
        })?;
        let text = edit.as_ref().map_or_else(|| contents(repo, path), |edit| edit.change.new.clone());
        if text.contains_str(format!("{SOURCE_KEY}\"\"")) {
            let mend =
                "Unless your runners have it, run this again with `--source URL#sha256=SUM` or `--source URL#COMMIT`.";
            to_do.push(Check::warning(PART, format!("{path} does not say where to get backlock"), mend));
        }
        if path == GITLAB_INCLUDE && !gitlab_file.contains_str(GITLAB_INCLUDE) {
            let message = format!("{GITLAB_FILE} is yours, so it was left alone, and it does not include {path}");
            to_do.push(Check::warning(PART, message, format!("Add `- local: {path}` under `include:` in it.")));
        }
        Ok(edit)
    }

    fn recipe(&self, trunk: &str, stage: &str) -> String {
        let recipe = match self.host {
            Host::Github => ACTIONS.replace(ONLY_GITHUB, "").replace("@APP@", "steps.app.outputs.token || "),
            Host::Gitea => ACTIONS.replace("@APP@", ""),
            Host::Gitlab => GITLAB.replace("\"@STAGE@\"", &json(&stage)),
        };
        let expand =
            |line: &str| match SCRIPTS.iter().find_map(|(name, script)| Some((line.strip_suffix(name)?, script))) {
                // A script's first line is for shellcheck.
                Some((margin, script)) => script.lines().skip(1).flat_map(|line| [margin, line, "\n"]).collect(),
                None => line.replace("@TRUNK@", trunk) + "\n",
            };
        recipe.lines().filter(|line| !line.starts_with(ONLY_GITHUB)).map(expand).collect()
    }
}

fn trunk(repo: &Repo, settings: &Settings) -> Result<String> {
    let found = settings.find_trunk(repo)?.map(|trunk| trunk.branch).or(repo.current_branch()?);
    found.filter(|name| is_plain(name, "")).ok_or_else(|| {
        Error::input("the workflow needs a trunk whose name has only letters, digits and `-_./`")
            .hint("Name it in .backlock.toml: `trunk = \"main\"`.")
    })
}

/// `test`, or the last of the team's stages if it has no such one. `.post` always exists, but GitLab drops a pipeline
/// that has no job in another stage.
fn gitlab_stage(file: &[u8]) -> String {
    let text = without_bom(file).to_str_lossy();
    let events = Vec::from_iter(Parser::new_from_str(&text).map_while(|event| Some(event.ok()?.0)));
    let is_list =
        |pair: &[Event]| matches!(pair, [Event::Scalar(key, ..), Event::SequenceStart(..)] if key == "stages");
    let listed = events.windows(2).position(is_list).map_or(&[][..], |at| &events[at + 2..]);
    let names = listed.iter().map_while(|event| if let Event::Scalar(name, ..) = event { Some(name) } else { None });
    let chosen = names.filter(|name| !name.starts_with('.')).max_by_key(|name| *name == "test");
    chosen.map_or("test".to_owned(), ToString::to_string)
}

fn with_source(text: &[u8], Source(source): &Source) -> Option<Vec<u8>> {
    let start = text.find(SOURCE_KEY)? + SOURCE_KEY.len();
    let end = start + text[start..].find_byteset("\r\n")?;
    Some([&text[..start], format!("\"{source}\"").as_bytes(), &text[end..]].concat())
}
