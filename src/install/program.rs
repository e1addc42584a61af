//! Where the installed scripts find the backlock program.

use std::fs::{self, File};
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};

use crate::git::Repo;
use crate::system::files::{self, Replacement};
use crate::values::text::has_extension;
use crate::values::{Context, Result};

pub fn running() -> Result<Utf8PathBuf> {
    let real = std::env::current_exe().and_then(dunce::canonicalize).context("find the backlock program")?;
    Utf8PathBuf::try_from(real).context("use the path of the backlock program")
}

/// What a shell would start as `backlock`.
pub fn on_path() -> Option<Utf8PathBuf> {
    let mut found = which::which_all_global("backlock").ok()?.filter_map(|path| Utf8PathBuf::try_from(path).ok());
    found.find(|path| path.is_absolute())
}

/// Whether this is a script that would start the program, as npm's is.
pub fn is_launcher(path: &Utf8Path) -> bool {
    let mut start = [0; 2];
    has_extension(path, &["cmd", "bat"])
        || (File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && &start == b"#!")
}

/// The path for the scripts to call. A program that may vanish without notice leaves a spare copy in the clone, which
/// `hooks/find.sh` falls back on.
pub fn settle(repo: &Repo) -> Result<Utf8PathBuf> {
    let real = running()?;
    let spare = repo.common_dir().join(format!("backlock/bin/backlock{}", std::env::consts::EXE_SUFFIX));
    if is_in_environment(&real) {
        copy(&real, &spare)?;
        return Ok(real);
    }
    if real != spare {
        files::remove(&spare)?;
    }
    // A package manager's link outlives the versioned file behind it.
    let linked = on_path().filter(|found| dunce::canonicalize(found).is_ok_and(|target| target == real));
    Ok(linked.unwrap_or(real))
}

/// Whether it lies among Node's packages or in a Python virtual environment. `npx` and `uvx` keep those in a cache.
fn is_in_environment(program: &Utf8Path) -> bool {
    program.iter().any(|name| name == "node_modules")
        || program.ancestors().nth(2).is_some_and(|folder| folder.join("pyvenv.cfg").is_file())
}

fn copy(program: &Utf8Path, spare: &Utf8Path) -> Result<()> {
    let new = fs::read(program).context(format_args!("read {program}"))?;
    let old = files::read(spare)?.unwrap_or_default();
    if old == new {
        return Ok(());
    }
    let permissions = program.metadata().context(format_args!("read {program}"))?.permissions();
    files::replace_with_permissions(spare, Replacement { old, new }, Some(permissions))
}
