//! Every relative link leads to a file, every anchor to a heading, and every page can be reached from the README.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{pages, top};

struct Link {
    written: String,
    file: PathBuf,
    anchor: Option<String>,
}

impl Link {
    fn resolves(&self) -> bool {
        let has = |anchor: &String| anchors(&fs::read_to_string(&self.file).unwrap()).contains(anchor);
        self.file.exists() && self.anchor.as_ref().is_none_or(has)
    }
}

fn parse(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES)
}

fn relative_links(page: &Path) -> Vec<Link> {
    let text = fs::read_to_string(page).unwrap();
    let targets = parse(&text).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    });
    let link = |written: String| {
        let (path, anchor) = written.split_once('#').map_or((&*written, None), |(path, anchor)| (path, Some(anchor)));
        let file = if path.is_empty() { page.to_owned() } else { page.parent().unwrap().join(path) };
        Link { file, anchor: anchor.map(str::to_owned), written }
    };
    targets.filter(|target| !target.contains(':')).map(link).collect()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(text: &str) -> Vec<String> {
    let (mut anchors, mut words) = (Vec::new(), String::new());
    for event in parse(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::End(TagEnd::Heading(_)) => {
                let mut slug = words.to_lowercase().replace(' ', "-");
                slug.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
                let mut candidates = [slug.clone()].into_iter().chain((1..).map(|number| format!("{slug}-{number}")));
                anchors.push(candidates.find(|candidate| !anchors.contains(candidate)).unwrap());
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn anchors_are_made_as_github_makes_them() {
    let text = "# The `.agents/` journal\n\n```sh\n# a comment\n```\n\n## One ID, two items\n\n## One ID, two items\n";
    assert_eq!(anchors(text), ["the-agents-journal", "one-id-two-items", "one-id-two-items-1"]);
}

#[test]
fn every_link_resolves() {
    let mut broken = Vec::new();
    for page in pages() {
        let links = relative_links(&page).into_iter().filter(|link| !link.resolves());
        broken.extend(links.map(|link| format!("{}: {}", page.display(), link.written)));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_page_can_be_reached_from_the_readme() {
    let mut unreached: BTreeSet<PathBuf> = pages().iter().map(|page| page.canonicalize().unwrap()).collect();
    let mut to_visit = vec![top().join("README.md")];
    while let Some(file) = to_visit.pop() {
        if file.canonicalize().is_ok_and(|page| unreached.remove(&page)) {
            to_visit.extend(relative_links(&file).into_iter().map(|link| link.file));
        }
    }
    assert!(unreached.is_empty(), "{unreached:#?}");
}
