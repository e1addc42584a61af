//! The workflow that `install --ci` writes. Once written it is the team's, but for the line that names backlock's source.

use std::str::FromStr;

use bstr::ByteSlice;

use super::{Check, Edit};
use crate::git::Repo;
use crate::store::settings::Settings;
use crate::values::{Error, Result};

pub const PART: &str = "CI workflow";

const ACTIONS: &str = include_str!("recipes/github-actions.yml");
const GITLAB: &str = include_str!("recipes/gitlab-ci.yml");
const SCRIPTS: [(&str, &str); 2] =
    [("@BUILD@", include_str!("recipes/build.sh")), ("@LAND@", include_str!("recipes/land.sh"))];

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

/// `URL#COMMIT`. It is written into the workflow, because a fork's request gets none of the repository's variables.
#[derive(Clone)]
pub struct Source(String);

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (url, commit) = text.split_once('#').unwrap_or((text, ""));
        let Some((_, address)) = url.split_once("://").filter(|_| is_plain(url, ":@~%+")) else {
            return Err("give a URL such as https://example.com/tools/backlock.git, then `#` and a commit");
        };
        if address.split_once('@').is_some_and(|(user, _)| user.contains(':') || url.starts_with("http")) {
            return Err("the URL would be committed, so it must have no password or token");
        }
        if !(7..=64).contains(&commit.len()) || !commit.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err("pin it: after the URL, put `#` and what `git rev-parse HEAD` prints in backlock's checkout");
        }
        Ok(Source(text.to_owned()))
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

    pub(super) fn plan(&self, repo: &Repo, settings: &Settings) -> Result<Option<Edit>> {
        let path = self.path(repo)?;
        Edit::plan(repo, path, |old| {
            let text = match old {
                [] => self.recipe(path, &trunk(repo, settings)?).into_bytes(),
                _ if old.contains_str(MARK) => old.to_vec(),
                _ => {
                    return Err(Error::input(format!("{path} exists, and backlock did not write it"))
                        .hint("Rename or remove it, then run this again."));
                }
            };
            Ok(self.source.as_ref().and_then(|source| with_source(&text, source)).unwrap_or(text))
        })
    }

    fn recipe(&self, path: &str, trunk: &str) -> String {
        let recipe = match self.host {
            Host::Github => ACTIONS.to_owned(),
            // Gitea has no merge queue.
            Host::Gitea => ACTIONS.replace("  merge_group:\n", ""),
            // This stage exists whichever stages the team has.
            Host::Gitlab if path == GITLAB_INCLUDE => GITLAB.replace("stage: test", "stage: .post"),
            Host::Gitlab => GITLAB.to_owned(),
        };
        let expand =
            |line: &str| match SCRIPTS.iter().find_map(|(name, script)| Some((line.strip_suffix(name)?, script))) {
                // A script's first line is for shellcheck.
                Some((margin, script)) => script.lines().skip(1).flat_map(|line| [margin, line, "\n"]).collect(),
                None => line.replace("@TRUNK@", trunk) + "\n",
            };
        recipe.lines().map(expand).collect()
    }

    /// What the workflow still needs from a person.
    pub(super) fn left_to_do(&self, repo: &Repo) -> Result<Vec<Check>> {
        let path = self.path(repo)?;
        let says = |path: &str, text: &str| {
            Ok::<_, Error>(repo.read_file(path.into())?.is_some_and(|file| file.contains_str(text)))
        };
        let mut checks = Vec::new();
        if says(path, &format!("{SOURCE_KEY}\"\""))? {
            let mend = "Unless your runners have it, run this again with `--source URL#COMMIT`, for the backlock that you built.";
            checks.push(Check::warning(PART, format!("{path} does not say where to get backlock"), mend));
        }
        if path == GITLAB_INCLUDE && !says(GITLAB_FILE, GITLAB_INCLUDE)? {
            let message = format!("{GITLAB_FILE} is yours, so it was left alone, and it does not include {path}");
            checks.push(Check::warning(PART, message, format!("Add `- local: {path}` under `include:` in it.")));
        }
        Ok(checks)
    }
}

fn trunk(repo: &Repo, settings: &Settings) -> Result<String> {
    let found = settings.find_trunk(repo)?.map(|trunk| trunk.branch).or(repo.current_branch()?);
    found.filter(|name| is_plain(name, "")).ok_or_else(|| {
        Error::input("the workflow needs a trunk whose name has only letters, digits and `-_./`")
            .hint("Name it in .backlock.toml: `trunk = \"main\"`.")
    })
}

fn with_source(text: &[u8], Source(source): &Source) -> Option<Vec<u8>> {
    let start = text.find(SOURCE_KEY)? + SOURCE_KEY.len();
    let end = start + text[start..].find_byteset("\r\n")?;
    Some([&text[..start], format!("\"{source}\"").as_bytes(), &text[end..]].concat())
}
