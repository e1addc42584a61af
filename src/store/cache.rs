//! Files under `backlock/cache` in the git folder, which save work and never change an answer.
//!
//! A file's first line is a hash of the rest, and of all that the rest depends on: the program and the settings. So one
//! that is damaged, or was written by another version, counts as missing. A file is replaced whole, so of two commands
//! that write at once the later wins. Any failure costs only time.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use camino::Utf8PathBuf;

use super::settings::Settings;
use crate::git::Repo;
use crate::system::files;

/// Tells two builds of one version apart.
static PROGRAM_SIZE: LazyLock<Option<u64>> =
    LazyLock::new(|| Some(std::env::current_exe().ok()?.metadata().ok()?.len()));

pub struct CacheFile {
    path: Utf8PathBuf,
    depends_on: String,
}

impl CacheFile {
    /// `None` in a clone whose commits may yet come to have another past.
    pub fn new(repo: &Repo, settings: &Settings, name: &str) -> Option<Self> {
        repo.has_fixed_past().then(|| CacheFile {
            path: repo.common_dir().join("backlock/cache").join(name),
            depends_on: format!("{} {:?} {settings:?}", env!("CARGO_PKG_VERSION"), *PROGRAM_SIZE),
        })
    }

    pub fn read(&self) -> Option<String> {
        let mut text = String::from_utf8(files::read(&self.path).ok()??).ok()?;
        let seal: String = text.drain(..=text.find('\n')?).collect();
        (seal == self.seal(&text)).then_some(text)
    }

    pub fn write(&self, text: &str) {
        files::write(&self.path, (self.seal(text) + text).as_bytes()).ok();
    }

    fn seal(&self, text: &str) -> String {
        format!("{:016x}\n", BuildHasherDefault::<DefaultHasher>::default().hash_one((&self.depends_on, text)))
    }
}
