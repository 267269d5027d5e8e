//! Analyzes the effects of `git` and `gh` on the working tree.

use super::filters::analyze_search;
use super::git_operations::{
    GLOBAL_VALUE_OPTIONS, apply_directory_options, predict_diff_export, predict_git_operation,
};
use super::invocation::Invocation;
use super::transfer::{ExistingTargets, Transfer, TransferKind, record_transfer};
use crate::filesystem::paths;
use crate::shell::arguments::{Arguments, contains_name};
use crate::shell::discards::{FileOperation, RepositoryScope};
use crate::shell::recorder::Recorder;
use crate::shell::stream::{Deferred, Stream};
use crate::shell::word::Word;

const GLOBAL_FLAGS: &str =
    "--no-pager -P --no-optional-locks --literal-pathspecs --no-replace-objects --version";
/// The settings of `git -c` that run no program.
const HARMLESS_SETTINGS: [&str; 7] =
    ["advice.", "color.", "commit.", "core.pager", "core.quotepath", "safe.", "user."];
/// No option of these subcommands writes a file of the working tree.
const READ_ONLY_SUBCOMMANDS: &str = "add blame cat-file check-attr check-ignore cherry \
    count-objects describe fetch for-each-ref help ls-files ls-remote ls-tree merge-base name-rev \
    remote rev-parse show-branch show-ref status tag var version";
/// These accept diff options, of which `--output` writes a file.
const HISTORY_SUBCOMMANDS: &str =
    "diff diff-files diff-index diff-tree log range-diff reflog rev-list shortlog show whatchanged";
const HISTORY_FLAGS: &str = "-p -u --patch -s --no-patch -w -b -R -r -z -a -i -E -P -F -m -c -g -q \
    -W -e --cc --cached --staged --stat --numstat --shortstat --dirstat --summary --name-only \
    --name-status --compact-summary --raw --check --quiet --exit-code --color --no-color \
    --color-words --color-moved --word-diff --unified --oneline --graph --all --branches --tags \
    --remotes --decorate --no-decorate --pretty --format --abbrev --abbrev-commit --no-abbrev \
    --follow --reverse --first-parent --merges --no-merges --no-ext-diff --no-index --no-renames \
    --find-renames --find-copies --binary --full-index --full-history --relative --count \
    --left-right --cherry-pick --ancestry-path --topo-order --date-order --parents --not --source \
    --no-walk --no-commit-id --no-prefix --ignore-all-space --ignore-space-change \
    --ignore-blank-lines --ignore-space-at-eol --ignore-cr-at-eol --function-context --minimal \
    --patience --histogram --submodule --merge-base --all-match --regexp-ignore-case \
    --pickaxe-regex --max-parents --simplify-by-decoration --objects --root --text --stat-width";
const HISTORY_VALUE_OPTIONS: &str = "-n --max-count --skip -S -G -L -U? -M? -C? -B? --author \
    --committer --grep --since --until --after --before --date --diff-filter --output";
const GREP_FLAGS: &str = "-n --line-number -i -w -E -F -P -G -l -L -c -h -H -I -v -o -p -W -q -r \
    --cached --untracked --name-only --full-name --heading --break --color --no-color --and --or";
/// These may rewrite any file, but refuse to discard an uncommitted change unless they are forced.
const REWRITING_SUBCOMMANDS: &str = "am bisect branch checkout checkout-index cherry-pick \
    clean clone init merge pull read-tree rebase reset restore revert rm sparse-checkout stash \
    submodule switch worktree";

pub fn analyze_git(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    match invocation.get_name() {
        "git" => {}
        "gh" => return analyze_github_command(invocation, recorder),
        _ => return None,
    }
    let (global_options, words) = Arguments::parse_leading(invocation.words, GLOBAL_VALUE_OPTIONS);
    let is_harmless = |setting: &&Word| {
        let setting = setting.text.to_lowercase();
        HARMLESS_SETTINGS.iter().any(|prefix| setting.starts_with(prefix))
    };
    if !global_options.has_only_options(&[GLOBAL_FLAGS, GLOBAL_VALUE_OPTIONS])
        || !global_options.list_values("-c").iter().all(is_harmless)
    {
        recorder.record_unknown_write();
    }
    match predict_git_operation(invocation.words, invocation.resolver) {
        Some(FileOperation::Unresolved) => recorder.record_unresolved_discard(),
        Some(operation) => recorder.record_operation(operation),
        None => {}
    }
    let Some((subcommand, words)) = words.split_first() else { return Some(Stream::Unknown) };
    let resolver = &apply_directory_options(&global_options, invocation.resolver);
    let call = Invocation { words, resolver, ..*invocation };
    let subcommand = subcommand.text.as_str();
    if subcommand == "diff" && call.parse_known(HISTORY_FLAGS, "-U?").is_some() {
        let words = words.to_vec();
        let resolver = resolver.clone();
        return Some(Stream::Patch(Deferred { words, resolver, resolve: predict_diff_export }));
    }
    let output = analyze_query(subcommand, &call, recorder);
    if output.is_none() {
        analyze_update(subcommand, &call, recorder);
    }
    Some(output.unwrap_or_default())
}

/// Analyzes a subcommand that changes neither HEAD nor the working tree.
fn analyze_query(subcommand: &str, call: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    let action = call.words.first().map_or("", |word| word.text.as_str());
    match subcommand {
        "rev-parse" if call.words.len() == 1 && action == "--show-toplevel" => {
            let root = call.resolver.find_repository_root();
            let root = root.as_deref().map(paths::encode_path);
            return Some(root.as_deref().map_or(Stream::Unknown, Stream::from_line));
        }
        "grep" => {
            let mut arguments = call.parse_known(GREP_FLAGS, "-e -A -B -C -m --max-depth")?;
            // Unlike grep, git names the file even if there is only one.
            arguments.operands.clear();
            analyze_search(call, &arguments, recorder);
        }
        "stash" if action == "drop" || action == "clear" => {}
        "worktree" if action == "list" => {}
        "submodule" if action == "status" => {}
        "branch" if !Arguments::parse(call.words, "").has_option("-m -M --move") => {}
        "clean" if Arguments::parse(call.words, "-e").has_option("-n --dry-run") => {}
        "config" if !Arguments::parse(call.words, "").has_option("-f --file -e --edit") => {}
        _ if contains_name(READ_ONLY_SUBCOMMANDS, subcommand) => {}
        _ if contains_name(HISTORY_SUBCOMMANDS, subcommand)
            || subcommand == "stash" && contains_name("list show", action) =>
        {
            let arguments = call.parse_known(HISTORY_FLAGS, HISTORY_VALUE_OPTIONS)?;
            for file in arguments.list_values("--output") {
                recorder.record_overwrite(file, &Stream::Unknown, call.resolver);
            }
        }
        _ => return None,
    }
    Some(Stream::Unknown)
}

fn analyze_update(subcommand: &str, call: &Invocation, recorder: &mut Recorder) {
    let resolver = call.resolver;
    let arguments = Arguments::parse(call.words, "-m -b -B -c -C -s --source");
    let effects = recorder.get_effects_mut();
    effects.runs_git |= subcommand != "push";
    effects.switches_branch |= contains_name("bisect branch checkout rebase switch", subcommand);
    match subcommand {
        // Their hooks may run a formatter.
        "commit" | "push" => recorder.record_verification(),
        "mv" if let Some(mut transfer) =
            Transfer::from_operands(TransferKind::Move, &arguments.operands) =>
        {
            if !arguments.has_option("-f --force") {
                transfer.existing_targets = ExistingTargets::Kept;
            }
            record_transfer(&transfer, resolver, recorder);
        }
        "rm" if !arguments.has_option("--cached --pathspec-from-file") => {
            for file in &arguments.operands {
                match resolver.make_absolute(file) {
                    // git's wildcards also match slashes.
                    Some(path) if !file.text.contains(['*', ':']) => {
                        recorder.record_removed_path(&path);
                    }
                    _ => recorder.record_unknown_write(),
                }
            }
        }
        "checkout" | "restore" => recorder.record_rewriter(&arguments.operands, resolver),
        "apply" if matches!(call.input, Stream::Text(_)) => {
            recorder.record_unknown_write();
            recorder.record_inline_script();
        }
        "apply" => {
            recorder.record_rewriter(&[], resolver);
            if arguments.has_option("-R --reverse") {
                recorder.record_unresolved_discard();
            } else {
                recorder.record_patch_file();
            }
        }
        "submodule" if call.has_word("foreach") => analyze_submodule_commands(call, recorder),
        _ if contains_name(REWRITING_SUBCOMMANDS, subcommand) => {
            recorder.record_rewriter(&[], resolver);
        }
        _ if contains_name(HISTORY_SUBCOMMANDS, subcommand)
            || contains_name("config grep", subcommand) =>
        {
            recorder.record_unknown_write();
        }
        // This may be an alias of any command.
        _ => {
            recorder.record_rewriter(&[], resolver);
            recorder.record_unresolved_discard();
        }
    }
}

/// Records the git commands of `submodule foreach`. Their pathspecs are relative to each submodule,
/// so only `.` is resolved correctly.
fn analyze_submodule_commands(call: &Invocation, recorder: &mut Recorder) {
    recorder.record_rewriter(&[], call.resolver);
    let texts: Vec<&str> = call.words.iter().map(|word| word.text.as_str()).collect();
    for command in texts.join(" ").split([';', '&', '|']) {
        let tokens = command.split_whitespace().skip_while(|token| *token != "git");
        let words: Vec<Word> = tokens.skip(1).map(Word::from_literal).collect();
        if let Some(FileOperation::Git { directory, operation, .. }) =
            predict_git_operation(&words, call.resolver)
        {
            let scope = RepositoryScope::Submodules;
            recorder.record_operation(FileOperation::Git { directory, scope, operation });
        }
    }
    recorder.record_unresolved();
}

fn analyze_github_command(invocation: &Invocation, recorder: &mut Recorder) -> Option<Stream> {
    const READ_ONLY_ACTIONS: &str =
        "cancel checks comment diff edit list ready reopen rerun review status view watch";
    let arguments = Arguments::parse(invocation.words, "-R --repo");
    let get_operand = |index| arguments.operands.get(index).map_or("", |word: &Word| &word.text);
    match (get_operand(0), get_operand(1)) {
        ("api" | "search" | "status", _) | ("issue" | "pr", "create") | ("issue", "close") => {}
        (_, action) if contains_name(READ_ONLY_ACTIONS, action) => {}
        ("pr" | "repo", action) => {
            recorder.record_rewriter(&[], invocation.resolver);
            let effects = recorder.get_effects_mut();
            effects.runs_git = true;
            effects.switches_branch |= contains_name("checkout close merge", action);
            if arguments.has_option("-f --force") {
                recorder.record_unresolved_discard();
            }
        }
        _ => return None,
    }
    Some(Stream::Unknown)
}
