//! Where a remote's URLs lead, so that two spellings of one repository compare equal.

use std::path::{Path, PathBuf};

use gix::url::Scheme;

use super::Repo;
use crate::values::Result;

/// A repository, without the transport, the port or the credentials that reach it.
#[derive(Clone, PartialEq, Eq, derive_more::Display)]
pub enum Location {
    #[display("{}", _0.display())]
    Folder(PathBuf),
    /// `host/path`
    Hosted(String),
    /// An address that only a remote helper can read. Any part of it may be a secret.
    #[display("a remote helper's address")]
    Opaque(String),
}

impl Location {
    /// `base` is the folder that a relative path starts from.
    pub fn of(url: &str, base: &Path) -> Self {
        let Ok(parsed) = gix::url::parse(url) else { return Location::Opaque(url.to_owned()) };
        let path = parsed.path.to_string();
        match (&parsed.scheme, parsed.host()) {
            (Scheme::File, _) => Location::Folder(git_folder(&path, base)),
            (Scheme::Git | Scheme::Ssh | Scheme::Http | Scheme::Https, Some(host)) => {
                hosted(&host.to_lowercase(), &path.to_lowercase())
            }
            _ => Location::Opaque(url.to_owned()),
        }
    }
}

/// Tries the endings that git does, in its order.
fn git_folder(path: &str, base: &Path) -> PathBuf {
    let (base, path) = match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => (home, rest),
        _ => (base.to_owned(), path.trim_end_matches('/')),
    };
    let endings = ["/.git", "", ".git/.git", ".git"];
    let found = endings.iter().find_map(|ending| dunce::canonicalize(base.join(format!("{path}{ending}"))).ok());
    found.unwrap_or_else(|| path.into())
}

fn hosted(host: &str, path: &str) -> Location {
    // GitHub, GitLab and Azure have a second name for SSH.
    let host = ["ssh.", "altssh.", "www."].iter().find_map(|name| host.strip_prefix(name)).unwrap_or(host);
    // A token may come after `?`, and `user:password@host:path` is read as a path that starts with the password.
    let path = path.split(['?', '#']).next().and_then(|path| path.rsplit('@').next()).unwrap_or_default();
    let path = path.trim_end_matches('/').trim_end_matches(".git");
    let mut parts: Vec<&str> = path.split('/').filter(|part| !["", "~", "_git"].contains(part)).collect();
    // Over one transport only, Azure puts `v3` before the project and Bitbucket Server `scm`.
    if matches!(parts[..], ["v3" | "scm", _, _, ..]) {
        parts.remove(0);
    }
    Location::Hosted(format!("{host}/{}", parts.join("/")))
}

impl Repo {
    /// The repository that a remote fetches from.
    pub fn fetch_location(&self, remote: &str) -> Result<Location> {
        Ok(Location::of(&self.git(["remote", "get-url", "--", remote]).run()?.text(), self.root().as_ref()))
    }

    /// Where a remote's pushes go, if none of them reaches the repository that it fetches from.
    pub fn diverted_push(&self, remote: &str) -> Result<Option<Location>> {
        // Most clones have neither setting, and are spared two processes.
        let has_rewrites = self.gix.config_snapshot().sections_by_name("url").is_some();
        if !has_rewrites && self.config(&format!("remote.{remote}.pushurl")).is_none() {
            return Ok(None);
        }
        let urls = self.git(["remote", "get-url", "--push", "--all", "--", remote]).run()?.text();
        let pushes: Vec<Location> = urls.lines().map(|url| Location::of(url, self.root().as_ref())).collect();
        Ok(if pushes.contains(&self.fetch_location(remote)?) { None } else { pushes.into_iter().next() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(url: &str) -> String {
        Location::of(url, "".as_ref()).to_string()
    }

    #[test]
    fn every_spelling_of_a_hosted_repository_is_one_location() {
        for url in [
            "https://example.com/team/shop",
            "https://ann:secret@Example.com:8443/Team/shop.git/",
            "https://example.com/team/shop.git?token=secret",
            "git@example.com:team/shop.git",
            "example.com:/team/shop/.git",
            "ssh://git@ssh.example.com:443/team/shop.git",
            "git://example.com/team/shop",
            "https://example.com/scm/team/shop.git",
        ] {
            assert_eq!(shown(url), "example.com/team/shop", "{url}");
        }
        assert_eq!(
            shown("git@ssh.dev.azure.com:v3/org/web/shop"),
            shown("https://org@dev.azure.com/org/web/_git/shop")
        );
    }

    #[test]
    fn no_credential_is_shown() {
        for url in ["ann:secret@example.com:shop", "helper::https://ann:secret@example.com/shop", "https://a:secret@[/"]
        {
            assert!(!shown(url).contains("secret"), "{url}");
        }
    }
}
