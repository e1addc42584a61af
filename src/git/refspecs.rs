//! Which of the remote's branches a fetch takes, and where it puts them. Pure.

use std::collections::BTreeSet;

/// The refspecs that bring every branch into the folder `tracking`, given those that the user has `configured`.
/// What the user excludes stays out, unless that would hide one of the `needed` refs.
pub fn for_branches(tracking: &str, configured: &[String], needed: &[String]) -> Vec<String> {
    let is_kept = |spec: &&String| match spec.strip_prefix('^') {
        Some(excluded) => !needed.iter().any(|name| matches(excluded, name)),
        // Without these, the prune would delete what they bring, such as pull requests.
        None => spec.contains('*') && spec.contains(&format!(":{tracking}")) && !spec.contains("refs/heads/"),
    };
    configured.iter().filter(is_kept).cloned().chain([format!("+refs/heads/*:{tracking}*")]).collect()
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

/// The branches that `git fetch --verbose` lists, in lines such as `= [up to date]  main -> origin/main`.
pub fn fetched_branches(remote: &str, report: &str) -> Vec<String> {
    let branch = |line: &str| {
        let (before, after) = line.split_once(" -> ")?;
        let (name, copy) = (before.split(' ').rfind(|word| !word.is_empty())?, after.split(' ').next()?);
        (copy == format!("{remote}/{name}")).then(|| format!("refs/heads/{name}"))
    };
    report.lines().filter_map(branch).collect()
}

/// The refs that must give way on a file system that ignores case, since another has their file or a folder of that
/// name. The `needed` ones are placed first.
pub fn case_clashes(mut names: Vec<String>, needed: &[String]) -> Vec<String> {
    names.sort_by_key(|name| needed.iter().position(|each| each == name).unwrap_or(usize::MAX));
    let (mut files, mut folders) = (BTreeSet::new(), BTreeSet::new());
    names.retain(|name| {
        let file = name.to_lowercase();
        let above: Vec<String> = file.match_indices('/').map(|(end, _)| file[..end].to_owned()).collect();
        let clashes = files.contains(&file) || folders.contains(&file) || above.iter().any(|each| files.contains(each));
        if !clashes {
            files.insert(file);
            folders.extend(above);
        }
        clashes
    });
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_names_that_share_a_file_the_needed_or_the_first_keeps_it() {
        let names = ["Doc/a", "Fix", "Main", "Team/a", "doc", "fix/b", "main", "team/b"].map(String::from);
        assert_eq!(case_clashes(names.into(), &["main".into()]), ["Main", "doc", "fix/b"]);
    }
}
