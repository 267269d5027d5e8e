//! Accumulates the reads and writes of a command line, and resolves their words to paths.

use super::analysis::{CommandAnalysis, Search};
use super::discards::{FileOperation, NewContent};
use super::effects::{CommandEffects, CommandKind, build_label, digest_path};
use super::path_resolver::{self, FileKind, PathResolver, expand_glob, resolve_path_no_follow};
use super::path_set::{PathPattern, PathSet, Recursion};
use super::stream::Stream;
use super::syntax::Syntax;
use super::word::Word;
use crate::filesystem::content::FileContent;
use crate::filesystem::{resolve_path, secrets};
use std::path::{Path, PathBuf};

pub const MAX_PATH_COUNT: usize = 500;
/// A longer argument of an unknown program or tool is assumed not to be a path.
pub const MAX_ARGUMENT_BYTES: usize = 1_000;
/// These two bound the work for nested loops and repeated variables.
const MAX_STATEMENT_COUNT: usize = 2_000;
const MAX_EXPANDED_BYTES: usize = 4 << 20;
/// The prefixes of the variables that can make an analyzed program run another one, or write a log.
const PROGRAM_VARIABLE_PREFIXES: [&str; 9] = [
    "BASH_ENV",
    "DYLD_",
    "GIT_CONFIG",
    "GIT_EXTERNAL_DIFF",
    "GIT_SSH",
    "GIT_TRACE",
    "LD_PRELOAD",
    "PATH=",
    "RIPGREP_CONFIG_PATH",
];

#[derive(Default)]
pub struct Recorder {
    analysis: CommandAnalysis,
    /// The names of the programs, in order of execution.
    programs: Vec<String>,
    accesses_secret: bool,
    created_directories: Vec<PathBuf>,
    /// The paths and globs whose content went into a variable or a substitution.
    captured_paths: Vec<PathBuf>,
    statement_count: usize,
    expanded_bytes: usize,
}

/// The lengths of a recorder's lists at one time.
#[derive(Clone, Copy, PartialEq)]
pub struct Checkpoint {
    operation_count: usize,
    overwritten_count: usize,
    written_count: usize,
}

impl Recorder {
    /// Returns the analysis of `command`, which prints `output` and ends in `final_cwd`.
    pub fn finish_analysis(
        mut self,
        command: &str,
        output: &Stream,
        final_cwd: Option<PathBuf>,
    ) -> CommandAnalysis {
        let mut analysis = self.analysis;
        analysis.final_cwd = final_cwd;
        analysis.prints_verbatim = matches!(output, Stream::File(_))
            && self.programs.len() == 1
            && analysis.printed_paths.len() == 1;
        if analysis.effects.may_write() {
            // Any argument may be written to the secret file, so only the programs are quoted.
            analysis.effects.label = if self.accesses_secret {
                self.programs.dedup();
                build_label(&format!("{} …", self.programs.join(" … ")))
            } else {
                build_label(command)
            };
        }
        analysis
    }

    /// Counts a statement, and returns whether the limit allows its interpretation.
    pub fn count_statement(&mut self) -> bool {
        self.statement_count += 1;
        if self.statement_count > MAX_STATEMENT_COUNT {
            self.record_unresolved();
        }
        self.statement_count <= MAX_STATEMENT_COUNT
    }

    /// Counts the bytes of `value`, and returns whether the limit allows its expansion.
    pub fn count_expansion(&mut self, value: &str) -> bool {
        self.expanded_bytes += value.len();
        self.expanded_bytes <= MAX_EXPANDED_BYTES
    }

    pub fn create_checkpoint(&self) -> Checkpoint {
        Checkpoint {
            operation_count: self.analysis.operations.len(),
            overwritten_count: self.analysis.overwritten_paths.len(),
            written_count: self.analysis.effects.written_paths.len(),
        }
    }

    /// Removes the discards since `checkpoint`, and keeps the evidence for attribution.
    pub fn retract_operations(&mut self, checkpoint: Checkpoint) {
        self.analysis.operations.truncate(checkpoint.operation_count);
        self.analysis.overwritten_paths.truncate(checkpoint.overwritten_count);
    }

    pub fn get_effects_mut(&mut self) -> &mut CommandEffects {
        &mut self.analysis.effects
    }

    /// Records the expansion of `words`. A glob among them may match files that an earlier command
    /// creates, and that are therefore not on disk yet.
    pub fn record_glob_expansion(&mut self, words: &[Word]) {
        let has_glob = words.iter().any(|word| word.text.contains(['*', '?']));
        if has_glob && self.analysis.effects.may_write() {
            self.record_unknown_write();
        }
    }

    /// Returns whether an earlier command may have created or deleted `path`.
    pub fn may_have_written(&self, path: &Path) -> bool {
        let effects = &self.analysis.effects;
        effects.may_write_unnamed_files
            || self.is_created_directory(path)
            || effects.may_write() && effects.writes_path(&resolve_path(path))
    }

    /// Returns whether `path` is a directory after the commands so far.
    pub fn is_directory(&self, path: &Path) -> bool {
        let effects = &self.analysis.effects;
        let is_removed =
            || !effects.removed_paths.is_empty() && effects.removes_path(&resolve_path(path));
        self.is_created_directory(path)
            || path_resolver::get_file_kind(path) == Some(FileKind::Directory) && !is_removed()
    }

    fn is_created_directory(&self, path: &Path) -> bool {
        self.created_directories.iter().any(|directory| directory.starts_with(path))
    }

    pub fn record_created_directory(&mut self, path: PathBuf) {
        self.created_directories.push(path);
    }

    pub fn count_programs(&self) -> usize {
        self.programs.len()
    }

    pub fn record_program(&mut self, name: &str) {
        self.programs.push(name.to_owned());
    }

    pub fn record_secret_arguments(&mut self, words: &[Word], resolver: &PathResolver) {
        for word in words.iter().filter(|word| secrets::is_secret_name(&word.text)) {
            self.accesses_secret = true;
            if self.analysis.secret_paths.len() < MAX_PATH_COUNT {
                self.analysis.secret_paths.extend(resolver.resolve_word(word));
            }
        }
    }

    /// Records that `content` goes to standard output.
    pub fn record_print(&mut self, content: &Stream) {
        let printed_paths = &mut self.analysis.printed_paths;
        for path in content.list_sources().iter().flat_map(|pattern| expand_glob(pattern)) {
            if printed_paths.len() >= MAX_PATH_COUNT {
                break;
            }
            if !printed_paths.contains(&path) {
                printed_paths.push(path);
            }
        }
    }

    pub fn record_search(&mut self, search: Search) {
        self.analysis.searches.push(search);
    }

    pub fn record_capture(&mut self, content: &Stream) {
        self.captured_paths.extend_from_slice(content.list_sources());
    }

    /// Records that `cat` or `tee` receives `text`, which may become the content of a file.
    pub fn record_heredoc(&mut self, text: &str) {
        let version = FileContent::from_text("", text).version;
        self.analysis.effects.heredoc_digests.extend(version.get_text_digest());
    }

    pub fn record_background_job(&mut self) {
        self.analysis.effects.starts_background_job = true;
    }

    /// Records that the command may write any file, although it discards none wholesale.
    pub fn record_unknown_write(&mut self) {
        self.analysis.effects.may_write_unnamed_files = true;
    }

    /// Records `assignment`, which has the form `NAME=value`.
    pub fn record_assignment(&mut self, assignment: &str) {
        if PROGRAM_VARIABLE_PREFIXES.iter().any(|prefix| assignment.starts_with(prefix)) {
            self.record_unknown_write();
        }
    }

    /// Records that the command may write or discard any file.
    pub fn record_unresolved(&mut self) {
        self.record_unknown_write();
        if self.analysis.operations.last() != Some(&FileOperation::Unresolved) {
            self.analysis.operations.push(FileOperation::Unresolved);
        }
    }

    /// Records that the command deletes or reverts files that it does not identify.
    pub fn record_unresolved_discard(&mut self) {
        self.record_unresolved();
        self.analysis.has_unresolved_discard = true;
    }

    pub fn record_patch_file(&mut self) {
        self.analysis.applies_patch_file = true;
    }

    /// Records a test run, type check, lint, build or commit.
    pub fn record_verification(&mut self) {
        self.record_unknown_write();
        self.analysis.effects.kind = CommandKind::Verification;
    }

    /// Records a formatter, a generator or a git command that rewrites `operands` and other files.
    pub fn record_rewriter(&mut self, operands: &[Word], resolver: &PathResolver) {
        self.record_unknown_write();
        self.analysis.effects.is_rewriter = true;
        for operand in operands {
            // A directory operand is no stronger evidence than the time of a change.
            let path = resolver.make_absolute(operand);
            if path.and_then(|path| path_resolver::get_file_kind(&path)) == Some(FileKind::File) {
                self.record_modification(operand, resolver);
            }
        }
    }

    pub fn record_inline_script(&mut self) {
        self.analysis.has_inline_script = true;
    }

    /// Records that a program which is not fully analyzed receives `words`, which may be paths.
    pub fn record_arguments(&mut self, words: &[Word], resolver: &PathResolver) {
        let digests = &mut self.analysis.effects.argument_digests;
        let candidates = words.iter().filter(|word| word.text.len() < MAX_ARGUMENT_BYTES);
        for word in candidates.take(MAX_PATH_COUNT.saturating_sub(digests.len())) {
            let path = match word.text.split_once('=') {
                Some((_, value)) => resolver.resolve_word(&word.with_text(value.to_owned())),
                None => resolver.resolve_word(word),
            };
            digests.extend(path.as_deref().map(digest_path));
        }
    }

    pub fn record_operation(&mut self, operation: FileOperation) {
        self.analysis.operations.push(operation);
    }

    /// Records a write that keeps the content of `file`, and returns its canonical path.
    pub fn record_modification(&mut self, file: &Word, resolver: &PathResolver) -> Option<String> {
        if is_device_name(&file.text) {
            return None;
        }
        let Some(path) = resolver.make_absolute(file) else {
            self.record_unknown_write();
            return None;
        };
        let resolved_path = self.record_written_path(&path)?;
        if path_resolver::get_file_kind(&path).is_none() {
            self.analysis.overwritten_paths.push(resolved_path.clone());
        }
        Some(resolved_path)
    }

    /// Records a modification of `file` that the command line spells out.
    pub fn record_edit(&mut self, file: &Word, resolver: &PathResolver) {
        let path = self.record_modification(file, resolver);
        self.analysis.edited_paths.extend(path);
    }

    pub fn record_append(&mut self, file: &Word, content: &Stream, resolver: &PathResolver) {
        let Some(path) = self.record_modification(file, resolver) else { return };
        let mut operations = self.analysis.operations.iter_mut().rev();
        let written_content = operations.find_map(|operation| match operation {
            FileOperation::Overwrite { path: target, content } if *target == path => Some(content),
            _ => None,
        });
        if let Some(written_content) = written_content {
            append_content(written_content, resolve_content(content));
        }
        if matches!(content, Stream::Text(_)) {
            self.analysis.edited_paths.push(path.clone());
        }
        self.analysis.appended_paths.push(path);
    }

    /// Records `> file`. The shell truncates `file` before the command can read it.
    pub fn record_redirection(
        &mut self,
        file: &Word,
        mut content: Stream,
        resolver: &PathResolver,
    ) {
        if resolver.make_absolute(file).is_some_and(|path| content.list_sources().contains(&path)) {
            content = Stream::Unknown;
        }
        self.record_overwrite(file, &content, resolver);
    }

    pub fn record_overwrite(&mut self, file: &Word, content: &Stream, resolver: &PathResolver) {
        if is_device_name(&file.text) {
            return;
        }
        if let Stream::Patch(patch) = content {
            self.analysis.operations.extend((patch.resolve)(&patch.words, &patch.resolver));
        }
        let targets = resolver.expand_paths(file);
        if targets.is_empty() {
            self.record_unresolved();
        }
        for target in targets {
            let Some(path) = self.record_replaced_path(&target) else {
                return self.record_unresolved();
            };
            // Text of unknown origin is assumed to come from the target, if the command read it.
            let is_edit = content.list_sources().contains(&target)
                || matches!(content, Stream::Unknown) && self.captured_paths.contains(&target);
            if is_edit && resolver.syntax == Syntax::PowerShell {
                self.analysis.edited_paths.push(path.clone());
            }
            self.record_operation(match content {
                _ if is_edit => {
                    let content = NewContent::DerivedFrom(vec![path.clone()]);
                    FileOperation::Overwrite { path, content }
                }
                Stream::File(pattern) if let [source] = expand_glob(pattern).as_slice() => {
                    FileOperation::Copy { source: resolve_path(source), target: path }
                }
                _ => FileOperation::Overwrite { path, content: resolve_content(content) },
            });
        }
    }

    /// Records that the file at `path` is created or replaced, and returns its canonical path;
    /// `None` at the limit on paths.
    pub fn record_replaced_path(&mut self, path: &Path) -> Option<String> {
        let resolved_path = self.record_written_path(path)?;
        self.analysis.overwritten_paths.push(resolved_path.clone());
        Some(resolved_path)
    }

    fn record_written_path(&mut self, path: &Path) -> Option<String> {
        if self.is_path_limit_reached() {
            self.record_unknown_write();
            return None;
        }
        let resolved_path = resolve_path(path);
        self.accesses_secret |= secrets::is_secret_name(&resolved_path);
        self.analysis.effects.written_paths.push(resolved_path.clone());
        Some(resolved_path)
    }

    /// Records the deletion of `file`, which may be a glob.
    pub fn record_removal(&mut self, file: &Word, recursion: Recursion, resolver: &PathResolver) {
        let Some(pattern) = resolver.make_absolute(file) else {
            return self.record_unresolved_discard();
        };
        self.record_removed_path(&pattern);
        let paths = expand_glob(&pattern);
        let to_pattern =
            |path: &PathBuf| PathPattern::from_path(resolve_path_no_follow(path), recursion);
        let includes = paths.iter().map(to_pattern).collect();
        self.record_operation(FileOperation::Remove(PathSet { includes, excludes: Vec::new() }));
    }

    /// Records the deletion of the files that `listing` selects.
    pub fn record_listing_removal(&mut self, listing: &Stream, recursion: Recursion) {
        let Some(paths) = listing.resolve_listing(recursion) else {
            return self.record_unresolved_discard();
        };
        self.record_unknown_write();
        self.record_operation(FileOperation::Remove(paths));
    }

    /// Records for attribution that the path or glob `pattern` is deleted or moved.
    pub fn record_removed_path(&mut self, pattern: &Path) {
        if self.is_path_limit_reached() {
            return self.record_unknown_write();
        }
        let path = resolve_path_no_follow(pattern);
        self.analysis.effects.written_paths.push(path.clone());
        self.analysis.effects.removed_paths.push(path);
    }

    pub fn is_path_limit_reached(&self) -> bool {
        self.analysis.effects.written_paths.len() >= MAX_PATH_COUNT
    }
}

fn resolve_content(content: &Stream) -> NewContent {
    if let Stream::Text(text) = content {
        return NewContent::Text(text.clone());
    }
    let sources = content.list_sources().iter().flat_map(|pattern| expand_glob(pattern));
    let paths: Vec<String> = sources.take(MAX_PATH_COUNT).map(|path| resolve_path(&path)).collect();
    if paths.is_empty() { NewContent::Unknown } else { NewContent::DerivedFrom(paths) }
}

fn append_content(content: &mut NewContent, appended: NewContent) {
    match (content, appended) {
        (NewContent::Text(text), NewContent::Text(suffix)) => text.push_str(&suffix),
        (NewContent::DerivedFrom(paths), NewContent::DerivedFrom(more)) => paths.extend(more),
        (NewContent::DerivedFrom(_), _) | (NewContent::Unknown, NewContent::Text(_)) => {}
        (content, appended) => *content = appended,
    }
}

/// Returns whether `text` names a device or standard output instead of a file.
pub fn is_device_name(text: &str) -> bool {
    text.starts_with("/dev/") && !text.starts_with("/dev/shm/")
        || ["$null", "nul", "-"].iter().any(|name| text.eq_ignore_ascii_case(name))
}
