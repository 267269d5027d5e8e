//! Determines what a git command discards or preserves.

use super::pathspec::resolve_pathspecs;
use crate::filesystem;
use crate::shell::arguments::Arguments;
use crate::shell::discards::{
    CleanOperation, FileOperation, FileSelection, GitOperation, IgnoredFiles, RepositoryScope,
    RestoreSource,
};
use crate::shell::path_resolver::PathResolver;
use crate::shell::path_set::{PathPattern, PathSet};
use crate::shell::word::Word;

/// The options that precede the subcommand and take a value.
pub const GLOBAL_VALUE_OPTIONS: &str = "-C -c --git-dir --work-tree --namespace --config-env";

/// The command's targets depend on a value that the command line does not contain.
struct UnresolvedTarget;

/// The operation of a subcommand; `None` if it neither discards nor preserves content.
type Prediction = Result<Option<GitOperation>, UnresolvedTarget>;

/// Returns the operation of `git` with the arguments `words`, if it has one.
pub fn predict_git_operation(words: &[Word], resolver: &PathResolver) -> Option<FileOperation> {
    let (global_options, words) = Arguments::parse_leading(words, GLOBAL_VALUE_OPTIONS);
    let (subcommand, words) = words.split_first()?;
    let (value_options, predict): (_, fn(&Arguments, &PathResolver) -> Prediction) =
        match subcommand.text.as_str() {
            "checkout" => ("-b -B --orphan --conflict --pathspec-from-file", predict_checkout),
            "switch" => ("-c -C --create --force-create --orphan --conflict", predict_switch),
            "restore" => ("-s --source --conflict --pathspec-from-file", predict_restore),
            "reset" => ("", predict_reset),
            "read-tree" => ("", predict_read_tree),
            "checkout-index" => ("--prefix --stage", predict_checkout_index),
            "rebase" | "am" => ("", predict_rebase),
            "merge" | "cherry-pick" | "revert" => ("-m", predict_merge),
            "clean" => ("-e --exclude", predict_clean),
            "rm" => ("--pathspec-from-file", predict_rm),
            "worktree" => ("", predict_worktree),
            "submodule" => ("--reference --depth -j --jobs", predict_submodule),
            "stash" => ("-m --message --pathspec-from-file", predict_stash),
            "add" | "stage" => ("--chmod --pathspec-from-file", predict_add),
            "commit" => (COMMIT_VALUE_OPTIONS, predict_commit),
            _ => return None,
        };
    let arguments = Arguments::parse(words, value_options);
    if arguments.has_option("-h --help --dry-run") {
        return None;
    }
    let resolver = apply_directory_options(&global_options, resolver);
    let Ok(operation) = predict(&arguments, &resolver) else {
        let only_preserves = matches!(subcommand.text.as_str(), "add" | "stage" | "commit");
        return if only_preserves { None } else { Some(FileOperation::Unresolved) };
    };
    let operation = operation?;
    let Some(cwd) = &resolver.cwd else { return Some(FileOperation::Unresolved) };
    let scope = if subcommand.text == "submodule" {
        RepositoryScope::Submodules
    } else if arguments.has_option("--recurse-submodules") {
        RepositoryScope::RepositoryAndSubmodules
    } else {
        RepositoryScope::Repository
    };
    Some(FileOperation::Git { directory: filesystem::resolve_path(cwd), scope, operation })
}

/// Returns the operation of writing the output of `git diff` with the arguments `words` to a file.
pub fn predict_diff_export(words: &[Word], resolver: &PathResolver) -> Option<FileOperation> {
    let arguments = Arguments::parse(words, "-U?");
    let (revisions, pathspecs) = split_revision(&arguments, resolver);
    let compares_working_tree =
        revisions.iter().all(|word| !word.text.contains("..")) && revisions.len() <= 1;
    if !compares_working_tree || !arguments.has_only_options(&[PATCH_OPTIONS]) {
        return None;
    }
    let paths = resolve_optional_paths(&arguments, pathspecs, resolver).ok()?;
    Some(FileOperation::Git {
        directory: filesystem::resolve_path(resolver.cwd.as_ref()?),
        scope: RepositoryScope::Repository,
        operation: GitOperation::ExportDiff { paths },
    })
}

/// The options with which `git diff` still prints every change of the working tree.
const PATCH_OPTIONS: &str = "-u -U --unified --binary --full-index --no-color --no-ext-diff";
const COMMIT_VALUE_OPTIONS: &str = "-m --message -F --file -C -c --reuse-message --reedit-message \
    --author --date --fixup --squash -t --template --trailer --cleanup -S? -u?";

/// Returns the resolver for the directory that `-C` and `--work-tree` select.
pub fn apply_directory_options(options: &Arguments, resolver: &PathResolver) -> PathResolver {
    let mut resolver = resolver.clone();
    for directory in options.list_values("-C --work-tree") {
        resolver.cwd = resolver.make_absolute(directory);
    }
    resolver
}

/// Splits the operands into the leading revisions and the pathspecs.
fn split_revision<'a>(
    arguments: &'a Arguments,
    resolver: &PathResolver,
) -> (&'a [Word], &'a [Word]) {
    let operands = arguments.operands.as_slice();
    let starts_with_path = || {
        !arguments.has_option("-b -B --orphan --detach -t --track")
            && operands.first().is_some_and(|word| resolver.is_checkout_path(word))
    };
    operands.split_at(match arguments.separator_index {
        Some(index) => index,
        None if starts_with_path() => 0,
        None => operands.len().min(1),
    })
}

fn predict_checkout(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    let (revisions, pathspecs) = split_revision(arguments, resolver);
    if pathspecs.is_empty() && !arguments.has_option("--pathspec-from-file -p --patch") {
        if arguments.has_option("-f --force") {
            return Ok(Some(build_hard_reset(revisions.first())));
        }
        // An unknown operand may be a path.
        let is_unknown = revisions.iter().any(|word| word.is_dynamic);
        return if is_unknown { Err(UnresolvedTarget) } else { Ok(None) };
    }
    let source = match revisions.first() {
        Some(revision) => RestoreSource::RevisionAndIndex(get_revision(Some(revision))),
        None => RestoreSource::Index,
    };
    let paths = resolve_paths(arguments, pathspecs, resolver)?;
    Ok(Some(GitOperation::Restore { paths, source }))
}

fn predict_switch(arguments: &Arguments, _: &PathResolver) -> Prediction {
    let is_forced = arguments.has_option("-f --force --discard-changes");
    Ok(is_forced.then(|| build_hard_reset(arguments.operands.first())))
}

fn predict_restore(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    let updates_index = arguments.has_option("-S --staged");
    if updates_index && !arguments.has_option("-W --worktree") {
        return Ok(build_unstage(&arguments.operands, resolver));
    }
    let source = match arguments.get_value("-s --source") {
        revision if updates_index => RestoreSource::RevisionAndIndex(get_revision(revision)),
        Some(revision) => RestoreSource::Revision(get_revision(Some(revision))),
        None => RestoreSource::Index,
    };
    let paths = resolve_paths(arguments, &arguments.operands, resolver)?;
    Ok(Some(GitOperation::Restore { paths, source }))
}

fn predict_reset(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    if arguments.has_option("--merge") {
        return Err(UnresolvedTarget);
    }
    if arguments.has_option("--hard") {
        return Ok(Some(build_hard_reset(arguments.operands.first())));
    }
    if arguments.has_option("--soft --keep") {
        return Ok(None);
    }
    let (_, pathspecs) = split_revision(arguments, resolver);
    Ok(build_unstage(pathspecs, resolver))
}

fn predict_read_tree(arguments: &Arguments, _: &PathResolver) -> Prediction {
    let is_hard_reset = arguments.has_option("--reset") && arguments.has_option("-u");
    Ok(is_hard_reset.then(|| build_hard_reset(arguments.operands.first())))
}

fn predict_checkout_index(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    if !arguments.has_option("-f --force") || arguments.has_option("--prefix --temp") {
        return Ok(None);
    }
    let paths = if arguments.has_option("-a --all") {
        resolve_current_directory(resolver)?
    } else {
        resolve_paths(arguments, &arguments.operands, resolver)?
    };
    Ok(Some(GitOperation::Restore { paths, source: RestoreSource::Index }))
}

fn predict_rebase(arguments: &Arguments, _: &PathResolver) -> Prediction {
    Ok(arguments.has_option("--abort --skip").then(|| build_hard_reset(None)))
}

fn predict_merge(arguments: &Arguments, _: &PathResolver) -> Prediction {
    // An abort resets only the files that the merge changed.
    if arguments.has_option("--abort --skip") { Err(UnresolvedTarget) } else { Ok(None) }
}

fn predict_clean(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    // `clean.requireForce` may be off, so a command without `-f` counts too.
    if arguments.has_option("-n") {
        return Ok(None);
    }
    let has_pathspec = !arguments.operands.is_empty();
    let paths = if has_pathspec || arguments.has_option("-i --interactive") {
        resolve_paths(arguments, &arguments.operands, resolver)?
    } else {
        resolve_current_directory(resolver)?
    };
    let ignored_files = if arguments.has_option("-X") {
        IgnoredFiles::Only
    } else if arguments.has_option("-x") {
        IgnoredFiles::Included
    } else {
        IgnoredFiles::Kept
    };
    let ignore_patterns = arguments.list_values("-e --exclude");
    if ignore_patterns.iter().any(|word| word.is_dynamic) {
        return Err(UnresolvedTarget);
    }
    Ok(Some(GitOperation::Clean(CleanOperation {
        paths,
        removes_directories: has_pathspec || arguments.has_option("-d"),
        ignored_files,
        ignore_patterns: ignore_patterns.iter().map(|word| word.text.clone()).collect(),
    })))
}

fn predict_rm(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    if arguments.has_option("--cached") && !arguments.has_option("-n") {
        return Ok(build_unstage(&arguments.operands, resolver));
    }
    // Without `--force`, git refuses to delete a modified file.
    if !arguments.has_option("-f --force") || arguments.has_option("-n") {
        return Ok(None);
    }
    let paths = resolve_paths(arguments, &arguments.operands, resolver)?;
    Ok(Some(GitOperation::RemoveTracked { paths }))
}

fn predict_worktree(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    let [action, worktree] = arguments.operands.as_slice() else { return Ok(None) };
    if action.text != "remove" || !arguments.has_option("-f --force") {
        return Ok(None);
    }
    let path = resolver.resolve_word(worktree).ok_or(UnresolvedTarget)?;
    Ok(Some(GitOperation::RemoveWorktree { path }))
}

fn predict_submodule(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    let Some((action, pathspecs)) = arguments.operands.split_first() else { return Ok(None) };
    if !matches!(action.text.as_str(), "update" | "deinit") || !arguments.has_option("-f --force") {
        return Ok(None);
    }
    let paths = resolve_optional_paths(arguments, pathspecs, resolver)?;
    let source = RestoreSource::RevisionAndIndex(get_revision(None));
    Ok(Some(GitOperation::Restore { paths, source }))
}

fn predict_stash(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    let (action, operands) = match arguments.operands.split_first() {
        Some((action, rest)) if arguments.separator_index != Some(0) => (&*action.text, rest),
        _ => ("push", arguments.operands.as_slice()),
    };
    let selection = if arguments.has_option("-a --all") {
        FileSelection::Ignored
    } else if arguments.has_option("-u --include-untracked") {
        FileSelection::Untracked
    } else {
        FileSelection::Tracked
    };
    Ok(Some(match action {
        // Such an entry lacks the unstaged changes, which remain in the working tree.
        "push" | "save" if arguments.has_option("-S --staged") => {
            GitOperation::StashPush { paths: PathSet::default(), selection }
        }
        "push" => {
            let paths = resolve_optional_paths(arguments, operands, resolver)?;
            GitOperation::StashPush { paths, selection }
        }
        "save" => GitOperation::StashPush { paths: PathSet::all(), selection },
        "apply" => GitOperation::StashApply(parse_stash_index(operands)?),
        "pop" => GitOperation::StashPop(parse_stash_index(operands)?),
        "branch" => {
            GitOperation::StashPop(parse_stash_index(operands.get(1..).unwrap_or_default())?)
        }
        "drop" => GitOperation::StashDrop(parse_stash_index(operands)?),
        "clear" => GitOperation::StashClear,
        _ => return Ok(None),
    }))
}

fn predict_add(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    let lacks_paths =
        arguments.operands.is_empty() && !arguments.has_option("-A --all -u --update");
    if lacks_paths || arguments.has_option("-n -N --intent-to-add -i --interactive --refresh") {
        return Ok(None);
    }
    let selection = if arguments.has_option("-u --update") {
        FileSelection::Tracked
    } else if arguments.has_option("-f --force") {
        FileSelection::Ignored
    } else {
        FileSelection::Untracked
    };
    let paths = resolve_optional_paths(arguments, &arguments.operands, resolver)?;
    Ok(Some(GitOperation::Add { paths, selection }))
}

fn predict_commit(arguments: &Arguments, resolver: &PathResolver) -> Prediction {
    let paths = if arguments.has_option("-a --all") {
        PathSet::all()
    } else {
        resolve_pathspecs(&arguments.operands, resolver).unwrap_or_default()
    };
    Ok(Some(GitOperation::Commit { paths }))
}

/// Unknown or absent `pathspecs` may match any file.
fn build_unstage(pathspecs: &[Word], resolver: &PathResolver) -> Option<GitOperation> {
    let paths = if pathspecs.is_empty() { None } else { resolve_pathspecs(pathspecs, resolver) };
    Some(GitOperation::Unstage { paths: paths.unwrap_or_else(PathSet::all) })
}

fn build_hard_reset(revision: Option<&Word>) -> GitOperation {
    let source = RestoreSource::RevisionAndIndex(get_revision(revision));
    GitOperation::Restore { paths: PathSet::all(), source }
}

/// Returns the text of `revision`, or `HEAD` if it is absent or unknown.
fn get_revision(revision: Option<&Word>) -> String {
    match revision {
        Some(word) if word.text == "-" => "@{-1}".to_owned(),
        Some(word) if !word.is_dynamic && !word.text.starts_with('-') => word.text.clone(),
        _ => "HEAD".to_owned(),
    }
}

/// Parses `stash@{N}` or `N`. The default is the newest entry.
fn parse_stash_index(operands: &[Word]) -> Result<usize, UnresolvedTarget> {
    let Some(entry) = operands.first() else { return Ok(0) };
    let digits = entry.text.trim_start_matches("stash@{").trim_end_matches('}');
    digits.parse().map_err(|_| UnresolvedTarget)
}

fn resolve_paths(
    arguments: &Arguments,
    pathspecs: &[Word],
    resolver: &PathResolver,
) -> Result<PathSet, UnresolvedTarget> {
    if pathspecs.is_empty() || arguments.has_option("--pathspec-from-file -p --patch") {
        return Err(UnresolvedTarget);
    }
    resolve_pathspecs(pathspecs, resolver).ok_or(UnresolvedTarget)
}

/// Like [`resolve_paths`], for a subcommand that applies to the whole repository by default.
fn resolve_optional_paths(
    arguments: &Arguments,
    pathspecs: &[Word],
    resolver: &PathResolver,
) -> Result<PathSet, UnresolvedTarget> {
    if pathspecs.is_empty() && !arguments.has_option("--pathspec-from-file -p --patch") {
        return Ok(PathSet::all());
    }
    resolve_paths(arguments, pathspecs, resolver)
}

fn resolve_current_directory(resolver: &PathResolver) -> Result<PathSet, UnresolvedTarget> {
    let cwd = resolver.cwd.as_ref().ok_or(UnresolvedTarget)?;
    Ok(PathSet::from_pattern(PathPattern::Tree(filesystem::resolve_path(cwd))))
}
