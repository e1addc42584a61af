//! Whether git reaches backlock through each hook.
//!
//! Git is asked to run a hook only where our lines are there to end it early, because other people's hooks may run
//! tests, change files or upload.

use std::time::Duration;

use camino::Utf8Path;

use super::{Check, reinstall};
use crate::git::Git;
use crate::install::hook::{Hook, Manager, Owner, Route, has_block};
use crate::install::hook_files::is_executable;
use crate::install::report::shown;
use crate::install::scripts::{self, Event};
use crate::install::{git_config, hooks, program};
use crate::values::Result;
use crate::values::text::shell_word;

impl Hook<'_> {
    pub fn check(self) -> Result<Check> {
        match self.route()? {
            Route::File(path) => self.check_file(path),
            Route::Config => self.check_config(),
            Route::Job(file) => Ok(self.check_job(file)),
            Route::Link => self.check_link(),
        }
    }

    fn check_file(&self, path: &Utf8Path) -> Result<Check> {
        let (name, is_lefthook) = (shown(self.repo, path), self.manager() == Some(Manager::Lefthook));
        if !has_block(path) {
            return Ok(self.needs_install(match self.file.exists() {
                true if is_lefthook => format!("lefthook wrote {name}, which does not call backlock"),
                true => format!("{} does not call backlock", shown(self.repo, &self.file)),
                false => "it is not installed".to_owned(),
            }));
        }
        if let Some(check) = self.not_executable(&self.file).or_else(|| self.not_executable(path)) {
            return Ok(check);
        }
        if path == self.chained {
            // The manager would go on to its own jobs, so the chained file is run by itself, through git's shell.
            let alias = format!("alias.backlock-probe=!{}", shell_word(path.as_str()));
            let git = self.repo.git(["-c", &alias, "backlock-probe"]);
            return self.probe(git, &format!("{name}, which pre-commit or prek calls"));
        }
        let check = self.probe(self.run_hook(&[])?, name.as_str())?;
        Ok(if check.mend.is_none() && is_lefthook { self.until_lefthook_syncs() } else { check })
    }

    fn check_config(&self) -> Result<Check> {
        let (section, name) = (git_config::hook_section(self.event), shown(self.repo, &self.file));
        if self.repo.git(["config", "--get", &format!("{section}.command")]).answer()?.is_none() {
            // Set up under an older git, or by hand.
            return match self.folder.owner {
                Owner::Clone if has_block(&self.file) => self.probe(self.run_hook(&[])?, name.as_str()),
                _ if self.has_link() => self.check_link(),
                _ => Ok(self.needs_install(format!("{name} does not call backlock"))),
            };
        }
        for switch in [format!("{section}.enabled"), format!("hook.{}.enabled", self.event)] {
            if self.repo.git(["config", "--bool", &switch]).output()?.text() == "false" {
                return Ok(self.broken(format!("{switch} turns it off"), &format!("Run `git config {switch} true`.")));
            }
        }
        self.probe(self.run_hook(&["core.hooksPath=/dev/null"])?, &format!("{section} in the git config"))
    }

    fn check_job(&self, file: &str) -> Check {
        if let Some(check) = self.manager().and_then(|_| self.not_executable(&self.file)) {
            check
        } else if program::on_path().is_none() {
            self.broken(format!("{file} runs `backlock`, which is not on PATH"), "Add it to PATH.")
        } else if self.is_in_config() || has_block(&self.file) || has_block(&self.chained) {
            let message = format!("it is a job in {file} and a hook of its own, so it runs twice");
            Check::warning(&self.part, message, reinstall(self.repo))
        } else {
            Check::ok(&self.part, format!("it is a job in {file} (not tried, as that would run the other jobs)"))
        }
    }

    fn check_link(&self) -> Result<Check> {
        let (folder, name) = (shown(self.repo, &self.folder.path), shown(self.repo, &self.script));
        let is_husky = self.folder.owner == Owner::Husky;
        Ok(if self.folder.path.exists() && !self.folder.path.is_dir() {
            let mend = "Remove that setting; `git config --show-origin core.hooksPath` shows where it is.";
            self.broken(format!("core.hooksPath is {folder}, which turns all hooks off"), mend)
        } else if is_husky && !self.file.exists() {
            let message = format!("git takes its hooks from {folder}, which husky has not made in this worktree");
            self.broken(message, "Run `npx husky`.")
        } else if !self.has_link() {
            let whose = if is_husky { "husky's folder" } else { "the shared folder" };
            let message = format!("git takes its hooks from {whose} {folder}, so backlock does not run");
            self.broken(message, &self.how_to_link()?)
        } else if !self.link_target.is_file() {
            self.needs_install(format!("{name} calls backlock only in clones that have installed it"))
        } else {
            self.not_executable(&self.file).map_or_else(|| self.probe(self.run_hook(&[])?, name.as_str()), Ok)?
        })
    }

    fn how_to_link(&self) -> Result<String> {
        if self.folder.owner != Owner::Outside && hooks::with_link(self)?.is_some() {
            return Ok("Run `backlock install --project-hooks`, then commit the scripts that it names.".to_owned());
        }
        Ok(format!(
            "With git 2.54 or later, run `backlock install` again. Otherwise make each such hook an executable `#!/bin/sh` \
             script with this as its second line, which does nothing in other repositories:\n{}",
            scripts::link_line().trim_end()
        ))
    }

    fn until_lefthook_syncs(&self) -> Check {
        let event = self.event;
        let job = match event {
            Event::PreCommit => format!("{{ run: backlock hook {event} }}"),
            Event::PostMerge => format!("{{ run: \"backlock hook {event} {{0}}\" }}"),
            _ => format!("{{ run: \"backlock hook {event} {{0}}\", use_stdin: true }}"),
        };
        let message = "git runs it, but lefthook will drop backlock's lines when its settings next change";
        let mend = "Add this to lefthook-local.yml, then run `backlock install`:";
        Check::warning(&self.part, message, format!("{mend}\n{event}: {{ commands: {{ backlock: {job} }} }}"))
    }

    /// `git hook run`, with other people's config hooks turned off.
    fn run_hook(&self, settings: &[&str]) -> Result<Git> {
        let ours = git_config::hook_section(self.event);
        let entries = self.repo.git(["config", "--name-only", "--get-regexp", r"^hook\..*\.event$"]).output()?.text();
        let others = entries.lines().filter_map(|key| key.strip_suffix(".event")).filter(|section| *section != ours);
        let all =
            others.map(|section| format!("{section}.enabled=false")).chain(settings.iter().map(ToString::to_string));
        let options = all.flat_map(|setting| ["-c".to_owned(), setting]);
        Ok(self.repo.git(options).args(["hook", "run", &self.event.to_string()]))
    }

    /// Under BACKLOCK_PROBE our lines print the program that they found, ask it for its version, and end the hook.
    fn probe(&self, git: Git, through: &str) -> Result<Check> {
        let output = git.env("BACKLOCK_PROBE", "1").within(Duration::from_secs(20)).output()?;
        let said = format!("{}\n{}", output.text(), output.stderr);
        let Some(program) = said.lines().find_map(|line| line.strip_prefix("backlock-probe:")).map(str::trim) else {
            let words = if said.trim().is_empty() { String::new() } else { format!(": {}", said.trim()) };
            let mend = "Move backlock's lines to the top of that script, and unset whatever skips it, such as HUSKY=0.";
            return Ok(self.broken(format!("{through} ends before it reaches backlock{words}"), mend));
        };
        Ok(match said.lines().find_map(|line| line.strip_prefix("backlock ")).map(str::trim) {
            None if program.is_empty() => self.needs_install(format!("{through} cannot find the backlock program")),
            None => self.needs_install(format!("{through} calls {program}, which does not run as backlock")),
            Some(env!("CARGO_PKG_VERSION")) => Check::ok(&self.part, format!("git runs it through {through}")),
            Some(other) => {
                Check::warning(&self.part, format!("it runs {program}, which is version {other}"), reinstall(self.repo))
            }
        })
    }

    fn not_executable(&self, path: &Utf8Path) -> Option<Check> {
        let name = shown(self.repo, path);
        let mend = format!("Run `chmod +x {}`.", shell_word(name.as_str()));
        (!is_executable(path)).then(|| self.broken(format!("{name} is not executable, so it is skipped"), &mend))
    }

    fn needs_install(&self, message: String) -> Check {
        self.broken(message, reinstall(self.repo))
    }

    fn broken(&self, message: String, mend: &str) -> Check {
        Check::broken(&self.part, message, mend)
    }
}
