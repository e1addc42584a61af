//! `install --ci`: which file it writes, and which it leaves alone. `.ci/checks/recipes.sh` lints and runs what it wrote.

use crate::team::Protocol;

const GITHUB: &str = ".github/workflows/backlock.yml";
const SOURCE: &str = "https://example.org/backlock.git#0123abcd";

#[test]
fn each_host_gets_its_workflow_once() {
    for (host, path) in [("github", GITHUB), ("gitlab", ".gitlab-ci.yml"), ("gitea", ".gitea/workflows/backlock.yml")] {
        let repo = Protocol::Shared.alone();
        repo.git("branch -m develop");
        let install = format!("install --ci={host} --source {SOURCE}");
        repo.backlock(&install).ok().says(&format!("git add {path}")).never_says("warning");
        let text = repo.read(path);
        for part in ["check --range", "sync --push", "mend --push", "\"develop\"", SOURCE] {
            assert!(text.contains(part), "no {part} in:\n{text}");
        }
        for part in ["merge_group:", "create-github-app-token", "steps.app"] {
            assert_eq!(text.contains(part), host == "github", "{part} for {host}");
        }
        for again in [install, format!("install --ci={host}")] {
            repo.backlock(&again).ok().says("nothing changed");
        }
    }
}

#[test]
fn a_new_source_changes_one_line_and_keeps_the_teams_edits() {
    let repo = Protocol::Shared.alone();
    repo.backlock("install --ci=github").ok().warns("--source URL#COMMIT");
    let edited = repo.replace(GITHUB, "ubuntu-latest", "our-runner").read(GITHUB);
    repo.backlock(&format!("install --ci=github --source {SOURCE}")).ok();
    assert_eq!(repo.read(GITHUB), edited.replace("SOURCE: \"\"", &format!("SOURCE: \"{SOURCE}\"")));
    let unfit =
        ["https://example.org/b.git#main", "https://ann:secret@example.org/b#0123abcd", "https://e/${{x}}#0123abcd"];
    for source in unfit {
        repo.backlock(&format!("install --ci=github --source '{source}'")).exits(2);
    }
}

#[test]
fn a_teams_own_files_are_left_alone_and_keep_running() {
    let repo = Protocol::Shared.alone();
    repo.write(GITHUB, "name: ours\n").write(".gitlab-ci.yml", "stages: [build]\n").commit("Our CI");
    repo.backlock("install --ci=github").exits(2).warns("backlock did not write it");
    repo.backlock("install --ci=gitlab").ok().warns("Add `- local: .gitlab/backlock.yml`");
    assert_eq!(repo.git("status --porcelain"), "?? .gitlab/");
    repo.append(".gitlab-ci.yml", "include:\n  - local: .gitlab/backlock.yml\n");
    repo.backlock("install --ci=gitlab").ok().never_says("include");

    repo.git(&format!("mv {GITHUB} .github/workflows/tests.yml"));
    repo.backlock("install --ci=gitea").ok().says(GITHUB);
    assert!(!repo.path(".gitea").exists());
}

#[test]
fn an_archive_needs_its_whole_checksum() {
    let repo = Protocol::Shared.alone();
    let (archive, sum) = ("https://example.org/backlock.tar.gz", "0123abcd".repeat(8));
    for pin in ["", "#sha256=0123abcd", &format!("#{sum}")] {
        repo.backlock(&format!("install --ci=github --source {archive}{pin}")).exits(2).warns("#sha256=");
    }
    repo.backlock(&format!("install --ci=github --source {archive}#sha256={sum}")).ok();
    assert!(repo.read(GITHUB).contains(&format!("SOURCE: \"{archive}#sha256={sum}\"")));
}

#[test]
fn gitlabs_jobs_join_a_stage_that_the_team_has_and_that_makes_a_pipeline() {
    for (own, stage) in [
        ("lint: { script: make }\n", "test"),
        ("stages: [build, test, deploy]\n", "test"),
        ("\u{feff}stages:\r\n  - build\r\n  - 'ship: live'\r\n  - .post\r\n", "ship: live"),
    ] {
        let repo = Protocol::Shared.alone();
        repo.write(".gitlab-ci.yml", own).backlock("install --ci=gitlab").ok();
        assert!(repo.read(".gitlab/backlock.yml").contains(&format!("stage: \"{stage}\"\n")), "{own}");
    }
}
