//! Records copies and moves.

use crate::filesystem::resolve_path;
use crate::shell::discards::{FileOperation, NewContent};
use crate::shell::path_resolver::{
    PathResolver, get_file_kind, is_real_directory, list_entry_names, resolve_path_no_follow,
};
use crate::shell::path_set::{PathPattern, PathSet};
use crate::shell::recorder::{Recorder, is_device_name};
use crate::shell::stream::Stream;
use crate::shell::word::Word;
use std::path::{Path, PathBuf};

pub struct Transfer<'a> {
    pub kind: TransferKind,
    pub sources: &'a [Word],
    pub target: &'a Word,
    pub target_kind: TargetKind,
    pub existing_targets: ExistingTargets,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TransferKind {
    Copy,
    Move,
    /// A copy that also deletes the target's files which the source lacks.
    Mirror,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TargetKind {
    /// The target receives the sources if it is a directory, and otherwise is replaced.
    Detected,
    Directory,
    /// The target is the new path of the source, even if it is a directory.
    Exact,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ExistingTargets {
    Replaced,
    Kept,
    /// They are renamed with the suffix `~`.
    BackedUp,
}

impl<'a> Transfer<'a> {
    /// The last of `operands` is the target, and the others are the sources.
    pub fn from_operands(kind: TransferKind, operands: &'a [Word]) -> Option<Self> {
        let (target, sources) = operands.split_last()?;
        (!sources.is_empty()).then(|| Self::new(kind, sources, target))
    }

    pub fn new(kind: TransferKind, sources: &'a [Word], target: &'a Word) -> Self {
        let existing_targets = ExistingTargets::Replaced;
        Self { kind, sources, target, target_kind: TargetKind::Detected, existing_targets }
    }
}

pub fn record_transfer(transfer: &Transfer, resolver: &PathResolver, recorder: &mut Recorder) {
    if is_device_name(&transfer.target.text) {
        return;
    }
    let Some(target) = resolver.make_absolute(transfer.target) else {
        return record_unknown_target(transfer, resolver, recorder);
    };
    recorder.record_glob_expansion(transfer.sources);
    let is_directory = match transfer.target_kind {
        TargetKind::Directory => true,
        TargetKind::Exact => false,
        TargetKind::Detected => transfer.sources.len() > 1 || recorder.is_directory(&target),
    };
    for source in transfer.sources {
        if source.text == "/dev/null" {
            recorder.record_overwrite(transfer.target, &Stream::EMPTY, resolver);
            continue;
        }
        let Some(pattern) = resolver.make_absolute(source) else {
            recorder.record_unresolved();
            if !is_directory && transfer.existing_targets == ExistingTargets::Replaced {
                let Some(path) = recorder.record_replaced_path(&target) else { continue };
                let content = NewContent::Unknown;
                recorder.record_operation(FileOperation::Overwrite { path, content });
            }
            continue;
        };
        // `cp -r a/. b` copies the entries of `a`, not `a` itself.
        let copies_entries = source.text.ends_with("/.") || source.text == ".";
        for source_path in resolver.expand_paths(source) {
            let target_path = match source_path.file_name() {
                Some(name) if is_directory && !copies_entries => target.join(name),
                _ => target.clone(),
            };
            record_one_transfer(transfer, &source_path, &target_path, recorder);
        }
        if transfer.kind == TransferKind::Move {
            recorder.record_removed_path(&pattern);
        }
    }
}

/// Records a transfer to a name such as `a.$(date +%s).bak`, which still preserves its sources.
fn record_unknown_target(transfer: &Transfer, resolver: &PathResolver, recorder: &mut Recorder) {
    recorder.record_unresolved();
    let Some(target) = resolver.resolve_word(&Word::from_literal(&transfer.target.text)) else {
        return;
    };
    for source in transfer.sources.iter().flat_map(|source| resolver.expand_paths(source)) {
        let source = resolve_path(&source);
        recorder.record_operation(FileOperation::Copy { source, target: target.clone() });
    }
}

fn record_one_transfer(transfer: &Transfer, source: &Path, target: &Path, recorder: &mut Recorder) {
    if recorder.is_path_limit_reached() {
        return recorder.record_unresolved();
    }
    let resolve = match transfer.kind {
        TransferKind::Move => resolve_path_no_follow,
        TransferKind::Copy | TransferKind::Mirror => resolve_path,
    };
    let source_path = resolve(source);
    let target_path = resolve(target);
    if transfer.existing_targets != ExistingTargets::Replaced && get_file_kind(target).is_some() {
        // The new entries of a directory, or a backup, are written without being named.
        recorder.record_unknown_write();
        if transfer.existing_targets == ExistingTargets::Kept {
            return;
        }
        let backup = format!("{target_path}~");
        recorder
            .record_operation(FileOperation::Copy { source: target_path.clone(), target: backup });
    }
    record_replaced_paths(source, target, recorder);
    if source_path == target_path {
        return;
    }
    recorder
        .record_operation(FileOperation::Copy { source: source_path.clone(), target: target_path });
    let removed_paths = match transfer.kind {
        TransferKind::Copy => return,
        TransferKind::Move => vec![source_path],
        TransferKind::Mirror => {
            recorder.record_unknown_write();
            let extraneous_paths = list_extraneous_paths(source, target);
            extraneous_paths.iter().map(|path| resolve_path_no_follow(path)).collect()
        }
    };
    let includes = removed_paths.into_iter().map(PathPattern::Tree).collect();
    recorder.record_operation(FileOperation::Remove(PathSet { includes, excludes: Vec::new() }));
}

/// Records each path that copying `source` to `target` creates or replaces.
fn record_replaced_paths(source: &Path, target: &Path, recorder: &mut Recorder) {
    if recorder.is_path_limit_reached() {
        recorder.record_unknown_write();
    } else if is_real_directory(source) && recorder.is_directory(target) {
        for name in list_entry_names(source) {
            record_replaced_paths(&source.join(&name), &target.join(&name), recorder);
        }
    } else {
        recorder.record_replaced_path(target);
    }
}

/// Returns the outermost descendants of `target` that have no counterpart in `source`.
fn list_extraneous_paths(source: &Path, target: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for name in list_entry_names(target) {
        let source_entry = source.join(&name);
        let target_entry = target.join(&name);
        if get_file_kind(&source_entry).is_none() {
            paths.push(target_entry);
        } else if is_real_directory(&target_entry) {
            paths.extend(list_extraneous_paths(&source_entry, &target_entry));
        }
    }
    paths
}
