//! Whether a file is a team's list of work, going by its place, its name and what it holds.

use camino::Utf8Path;

use crate::backlog::{BacklogFile, Field, Item, LayoutName, is_archive};
use crate::values::Status;
use crate::values::text::{has_extension, has_stem, is_list_name};

/// Folders whose task files are not this team's work to do.
const NOT_WORK: &str = "archive archives archived template templates vendor vendored third_party third-party node_modules \
    bower_components site-packages venv fixtures testdata external backup backups bak old deprecated examples samples \
    prompts skills";
/// Folders with the prompts and templates of agents and their tools.
const PROMPTS: &str = ".specify .bmad-core bmad-core _bmad .bmad .github/agents .github/instructions .github/chatmodes \
    .github/issue_template .cursor/rules .cursor/commands .claude/commands .claude/agents .claude/rules .claude/plugins \
    .claude/get-shit-done .gemini/commands .opencode/command .opencode/commands .opencode/agent .opencode/agents .codex \
    .windsurf .clinerules .roo .kilocode .kiro/steering .kiro/settings .agent/workflows .agent/rules .agents/workflows";
/// Folders for work that is not to be done now.
const SET_ASIDE: &str = "done complete completed finished closed deferred";
/// Names of task files beside those of [`is_list_name`].
const NAMES: [&str; 6] = ["TASK", "TODOS", "fix_plan", "@fix_plan", "fix-plan", "TASKLIST"];
/// Words in the name of a file that may be a plan.
const HINTS: &str =
    "task tasks todo todos backlog roadmap plan sprint milestones kanban board queue stories tickets work progress";
/// Words in the name of a file that lists something else.
const OTHER: &str = "readme changelog contributing template checklist guide report test testing requirements spec prd \
    review audit verification summary adr agents claude research example archive";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    None,
    /// Worth a mention.
    Possible,
    /// Taken if the repository has nothing surer.
    Likely,
    Sure,
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|each| each == word)
}

pub fn is_markdown(path: &Utf8Path) -> bool {
    has_extension(path, &["md", "markdown"])
}

pub fn is_work(path: &Utf8Path) -> bool {
    let Some(folders) = path.parent() else { return false };
    let names: Vec<String> = folders.iter().map(str::to_lowercase).collect();
    let is_copy = |name: &str| {
        name.split(['-', '_', '.']).any(|word| word == "backup" || word == "backups") && name.starts_with(['.', '_'])
    };
    let is_other = |(index, name): (usize, &String)| {
        // `specs/templates/tasks.md` is the plan for a feature of that name.
        let is_feature =
            index > 0 && names[index - 1] == "specs" && index + 1 == names.len() && !name.contains("archive");
        (!is_feature && is_in(NOT_WORK, name.trim_start_matches(['.', '_']))) || is_copy(name) || is_in(PROMPTS, name)
    };
    !names.iter().enumerate().any(is_other) && !names.windows(2).any(|pair| is_in(PROMPTS, &pair.join("/")))
}

/// The name of a format that backlock cannot read, if this is a task file in one.
pub fn foreign_format(path: &Utf8Path) -> Option<&'static str> {
    let format = match (path.parent()?.file_name().unwrap_or_default(), path.file_name()?) {
        ("tasks" | ".taskmaster", "tasks.json") => "Task Master's",
        (".beads", "issues.jsonl" | "beads.jsonl") => "the beads",
        (_, "prd.json") => "Ralph's JSON",
        (_, "feature_list.json") => "a JSON",
        (_, "sprint-status.yaml" | "sprint-status.yml") => "BMAD's YAML",
        _ if is_list_name(path) && has_extension(path, &["org"]) => "Org mode's",
        _ => return None,
    };
    is_work(path).then_some(format)
}

pub fn likelihood(file: &BacklogFile) -> Likelihood {
    let stem = file.path.file_stem().unwrap_or_default().to_lowercase();
    let has_word = |list| stem.split(|c: char| !c.is_alphanumeric()).any(|word| is_in(list, word));
    let items: Vec<Item> = file.items().collect();
    let is_tracked = |item: &&Item| {
        item.layout != LayoutName::Headings || (item.written(Field::Status).is_some() && item.unit().status.is_known())
    };
    let tracked: Vec<&Item> = items.iter().filter(is_tracked).filter(|item| !item.is_bullet()).collect();
    let with_ids = tracked.iter().filter(|item| item.id.is_numbered() || item.id.unscoped().starts_with('T')).count();
    let folders = || file.path.iter().rev().skip(1);
    let is_task_folder = folders().take(2).any(|name| is_in(HINTS, name.trim_start_matches('.')) || name == "issues");
    let is_set_aside = folders().any(|name| is_in(SET_ASIDE, &name.to_lowercase()));
    let is_in_stories = folders().next() == Some("stories");
    let is_story = |item: &Item| item.is_file() && item.layout == LayoutName::Headings && !item.is_strict();
    let looks_open = |item: &Item| !item.is_strict() && matches!(item.unit().status, Status::Ready | Status::Other(_));
    match &items[..] {
        // A plan is often moved to `done/` with its steps unticked.
        _ if is_set_aside && (items.is_empty() || items.iter().any(looks_open)) => Likelihood::None,
        // A roadmap of bare phases is the outline of the work that another file tracks, if there is one.
        [_, ..] if stem == "roadmap" && tracked.is_empty() && items.iter().all(|item| item.id.in_file().is_none()) => {
            Likelihood::Likely
        }
        _ if is_list_name(&file.path) || is_archive(&file.path) || has_stem(&file.path, &NAMES) => Likelihood::Sure,
        [story] if is_story(story) && (!tracked.is_empty() || is_in_stories) => Likelihood::Sure,
        [task] if task.is_file() && task.written(Field::Status).is_some() && is_task_folder => Likelihood::Likely,
        // A plan with a date in its name is the record of one day, and its boxes are seldom ticked afterwards.
        _ if has_word(OTHER) || stem.starts_with("20") => Likelihood::None,
        // The boxes of spec-kit's plan.md track the planning.
        _ if stem == "plan" && folders().nth(1) == Some("specs") => Likelihood::None,
        _ if with_ids > 2 && with_ids * 2 > items.len() => Likelihood::Likely,
        _ if has_word(HINTS) && (!tracked.is_empty() || items.iter().all(Item::is_in_numbered_part)) => {
            Likelihood::Likely
        }
        _ if has_word(HINTS) || tracked.len() > 9 => Likelihood::Possible,
        _ => Likelihood::None,
    }
}
