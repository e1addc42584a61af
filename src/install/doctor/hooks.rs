//! Whether git reaches backlock through each hook.
//!
//! Git is asked to run a hook only where our lines are there to end it early, because other people's hooks may run
//! tests, change files or upload.

use std::time::Duration;

use camino::Utf8Path;

use super::{Check, reinstall};
use crate::git::{Git, Repo};
use crate::install::hook_files::is_executable;
use crate::install::hooks::{self, Route, has_block};
use crate::install::hooks_folder::{HooksFolder, Manager, Owner};
use crate::install::scripts::{self, Event};
use crate::install::{git_config, program, shown};
use crate::values::Result;
use crate::values::text::shell_word;

pub fn checks(repo: &Repo, folder: &HooksFolder, events: &[Event]) -> Result<Vec<Check>> {
    let check = |&event: &Event| Hook { repo, folder, event, part: format!("{} hook", event.name()) }.check();
    events.iter().map(check).collect()
}

struct Hook<'a> {
    repo: &'a Repo,
    folder: &'a HooksFolder,
    event: Event,
    part: String,
}

impl Hook<'_> {
    fn check(&self) -> Result<Check> {
        match Route::choose(self.repo, self.folder, self.event)? {
            Route::File(path) => self.through_file(&path),
            Route::Config => self.through_config(),
            Route::Job(file) => Ok(self.through_job(file)),
            Route::Link => self.through_link(),
        }
    }

    fn through_file(&self, path: &Utf8Path) -> Result<Check> {
        let (hook, name) = (self.folder.hook(self.event), shown(self.repo, path));
        let manager = self.folder.manager(self.event);
        if !has_block(path) {
            return Ok(self.needs_install(match manager {
                Some(Manager::Lefthook) => format!("lefthook wrote {name}, which does not call backlock"),
                _ if hook.exists() => format!("{} does not call backlock", shown(self.repo, &hook)),
                _ => "it is not installed".to_owned(),
            }));
        }
        if let Some(check) = self.not_executable(&hook).or_else(|| self.not_executable(path)) {
            return Ok(check);
        }
        if path != hook {
            // The manager would go on to its own jobs, so the chained file is run by itself, through git's shell.
            let alias = format!("alias.backlock-probe=!{}", shell_word(path.as_str()));
            return self.probe(
                self.repo.git(["-c", &alias, "backlock-probe"]),
                &format!("{name}, which pre-commit or prek calls"),
            );
        }
        let check = self.probe(self.run_hook(&[])?, name.as_str())?;
        Ok(if check.mend.is_none() && manager == Some(Manager::Lefthook) { self.until_lefthook_syncs() } else { check })
    }

    fn through_config(&self) -> Result<Check> {
        let name = git_config::hook_name(self.event);
        let setting = |key: &str, kind: &str| self.repo.git(["config", kind, &format!("hook.{name}.{key}")]).output();
        if !setting("command", "--get")?.succeeded() {
            // Set up under an older git, or by hand.
            if has_block(&self.folder.hook(self.event)) && self.folder.owner == Owner::Clone {
                return self.probe(self.run_hook(&[])?, shown(self.repo, &self.folder.hook(self.event)).as_str());
            }
            if hooks::has_link(self.folder, self.event) {
                return self.through_link();
            }
            return Ok(self
                .needs_install(format!("{} does not call backlock", shown(self.repo, &self.folder.hook(self.event)))));
        }
        for switch in [name.as_str(), self.event.name()].map(|name| format!("hook.{name}.enabled")) {
            if self.repo.git(["config", "--bool", &switch]).output()?.text() == "false" {
                let mend = format!("Run `git config {switch} true`.");
                return Ok(Check::broken(&self.part, format!("{switch} turns it off"), mend));
            }
        }
        self.probe(self.run_hook(&["core.hooksPath=/dev/null"])?, &format!("hook.{name} in the git config"))
    }

    fn through_job(&self, file: &str) -> Check {
        let hook = self.folder.hook(self.event);
        if let Some(check) = self.folder.manager(self.event).and_then(|_| self.not_executable(&hook)) {
            return check;
        }
        if program::on_path().is_none() {
            let message = format!("{file} runs `backlock`, which is not on PATH");
            return Check::broken(&self.part, message, "Add it to PATH.");
        }
        let in_config = self.repo.config(&format!("hook.{}.event", git_config::hook_name(self.event))).is_some();
        if in_config || has_block(&hook) || has_block(&self.folder.chained(self.event)) {
            let message = format!("it is a job in {file} and a hook of its own, so it runs twice");
            return Check::warning(&self.part, message, reinstall(self.repo));
        }
        Check::ok(&self.part, format!("it is a job in {file} (not tried, as that would run the other jobs)"))
    }

    fn through_link(&self) -> Result<Check> {
        let (hook, script) = (self.folder.hook(self.event), self.folder.script(self.event));
        let (folder, name) = (shown(self.repo, &self.folder.path), shown(self.repo, &script));
        if self.folder.path.exists() && !self.folder.path.is_dir() {
            let mend = "Remove that setting; `git config --show-origin core.hooksPath` shows where it is.";
            return Ok(Check::broken(
                &self.part,
                format!("core.hooksPath is {folder}, which turns all hooks off"),
                mend,
            ));
        }
        if self.folder.owner == Owner::Husky && !hook.exists() {
            let message = format!("git takes its hooks from {folder}, which husky has not made in this worktree");
            return Ok(Check::broken(&self.part, message, "Run `npx husky`."));
        }
        if !hooks::has_link(self.folder, self.event) {
            let whose = if self.folder.owner == Owner::Husky { "husky's folder" } else { "the shared folder" };
            let message = format!("git takes its hooks from {whose} {folder}, so backlock does not run");
            return Ok(Check::broken(&self.part, message, self.how_to_link()?));
        }
        if !hooks::link_target(self.repo, self.event).is_file() {
            return Ok(self.needs_install(format!("{name} calls backlock only in clones that have installed it")));
        }
        self.not_executable(&hook).map_or_else(|| self.probe(self.run_hook(&[])?, name.as_str()), Ok)
    }

    fn how_to_link(&self) -> Result<String> {
        if self.folder.owner != Owner::Outside && hooks::with_link(self.folder, self.event)?.is_some() {
            return Ok("Run `backlock install --project-hooks`, then commit the scripts that it names.".to_owned());
        }
        Ok(format!(
            "With git 2.54 or later, run `backlock install` again. Otherwise make each such hook an executable `#!/bin/sh` \
             script with this as its second line, which does nothing in other repositories:\n{}",
            scripts::link_line()
        ))
    }

    fn until_lefthook_syncs(&self) -> Check {
        let event = self.event.name();
        let job = match self.event {
            Event::PreCommit => format!("{{ run: backlock hook {event} }}"),
            Event::PostMerge => format!("{{ run: \"backlock hook {event} {{0}}\" }}"),
            _ => format!("{{ run: \"backlock hook {event} {{0}}\", use_stdin: true }}"),
        };
        Check::warning(
            &self.part,
            "git runs it, but lefthook will drop backlock's lines when its settings next change",
            format!(
                "Add this to lefthook-local.yml, then run `backlock install`:\n{event}: {{ commands: {{ backlock: {job} }} }}"
            ),
        )
    }

    /// `git hook run`, with other people's config hooks turned off.
    fn run_hook(&self, settings: &[&str]) -> Result<Git> {
        let ours = format!("hook.{}.event", git_config::hook_name(self.event));
        let entries = self.repo.git(["config", "--name-only", "--get-regexp", r"^hook\..*\.event$"]).output()?.text();
        let others = entries.lines().filter(|key| *key != ours).filter_map(|key| key.strip_suffix("event"));
        let settings =
            others.map(|name| format!("{name}enabled=false")).chain(settings.iter().map(ToString::to_string));
        let options = settings.flat_map(|setting| ["-c".to_owned(), setting]);
        Ok(self.repo.git(options).args(["hook", "run", self.event.name()]))
    }

    /// Under BACKLOCK_PROBE our lines print the program that they found, ask it for its version, and end the hook.
    fn probe(&self, git: Git, through: &str) -> Result<Check> {
        let output = git.env("BACKLOCK_PROBE", "1").within(Duration::from_secs(20)).output()?;
        let said = format!("{}\n{}", output.text(), output.stderr);
        let Some(program) = said.lines().find_map(|line| line.strip_prefix("backlock-probe:")).map(str::trim) else {
            let words = Some(said.trim()).filter(|said| !said.is_empty()).map(|said| format!(": {said}"));
            let mend = "Move backlock's lines to the top of that script, and unset whatever skips it, such as HUSKY=0.";
            let message = format!("{through} ends before it reaches backlock{}", words.unwrap_or_default());
            return Ok(Check::broken(&self.part, message, mend));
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
        (!is_executable(path))
            .then(|| Check::broken(&self.part, format!("{name} is not executable, so it is skipped"), mend))
    }

    fn needs_install(&self, message: String) -> Check {
        Check::broken(&self.part, message, reinstall(self.repo))
    }
}
