//! Plans the installation and removal of the binary, the hooks and the slash commands.
//!
//! A plan changes and deletes only what the installer created, and what the original bright-drift
//! installed at the same paths. Planning writes nothing, so a refusal leaves no partial result.

mod hooks;
mod purge;
mod records;
mod scope;

pub use scope::Scope;

use crate::directories::HostDirectories;
use crate::handlers::{HandlerKind, HookTarget, mentions_original};
use crate::host::Host;
use crate::plan::{
    Operation, Plan, is_binary_file, is_current_executable, is_regular_file, list_directory,
};
use crate::settings::Settings;
use crate::{codex_trust, opencode_shim, slash_commands};
use anyhow::{Result, ensure};
use records::DirectoryList;
use std::fs;
use std::path::{Path, PathBuf};

/// What `uninstall` does with the state directory.
#[derive(PartialEq)]
pub enum StateRetention {
    Keep,
    Purge,
}

pub fn plan_install(directories: &HostDirectories, scope: &Scope) -> Result<Plan> {
    let directory = scope.get_directory(directories);
    let mut plan = Plan::default();
    let binary = directories.get_binary_path();
    ensure!(
        !binary.is_symlink() || is_current_executable(&binary),
        "{} is a symlink to another build; delete it to install this one",
        binary.display()
    );
    plan.push(Operation::InstallBinary(binary.clone()));
    plan.summary.push(format!("Binary: {} (self-test passed)", binary.display()));

    // The record precedes the hooks, so that an interrupted run leaves no unrecorded hook.
    let mut installations = DirectoryList::load_installations(directories);
    installations.directories.insert(directory.to_owned());
    installations.plan_save(&mut plan);

    match directories.host {
        Host::ClaudeCode => {
            let settings = Settings::open(directories.host, directory)?;
            let target = match scope {
                Scope::User => HookTarget::User(binary),
                Scope::Project(_) => HookTarget::Project,
            };
            let command_directory = slash_commands::get_directory(directory);
            record_preexisting_parent(&mut plan, directories, &command_directory);
            plan_command_install(&mut plan, &command_directory, &settings);
            hooks::plan_hook_install(&mut plan, directories, &settings, &target);
            plan.summary.push("Done. Start Claude Code, or restart it to get the commands.".into());
        }
        Host::Codex => {
            let settings = Settings::open(directories.host, directory)?;
            hooks::plan_hook_install(&mut plan, directories, &settings, &HookTarget::Codex(binary));
            let instruction = codex_trust::APPROVAL_INSTRUCTION;
            plan.summary
                .push(format!("One step is left: {instruction}. Until then it skips them."));
        }
        Host::Opencode => plan_shim_install(&mut plan, directories)?,
    }
    Ok(plan)
}

pub fn plan_uninstall(
    directories: &HostDirectories,
    scope: &Scope,
    retention: StateRetention,
) -> Result<Plan> {
    let directory = scope.get_directory(directories);
    let mut plan = Plan::default();
    if directories.host == Host::Opencode {
        plan_shim_removal(&mut plan, directories);
    } else {
        hooks::plan_hook_removal(
            &mut plan,
            directories,
            &Settings::open(directories.host, directory)?,
        )?;
    }
    if directories.host == Host::ClaudeCode {
        plan_command_removal(&mut plan, directories, &slash_commands::get_directory(directory));
    }

    let mut installations = DirectoryList::load_installations(directories);
    installations.remove_directory(directory);
    let mut is_plugin_enabled = false;
    if let Scope::Project(_) = scope
        && let Ok(user_settings) = Settings::open(directories.host, &directories.config_dir)
    {
        is_plugin_enabled = user_settings.enables_plugin();
        // Settings that were synchronized from another machine are not in the record.
        if user_settings.has_handler(HandlerKind::runs_drift_hook) {
            installations.directories.insert(directories.config_dir.clone());
        }
    }
    installations.plan_save(&mut plan);
    match installations.directories.first() {
        Some(other) => {
            plan.notes.push(format!("Binary: kept, for the hooks in {}", other.display()))
        }
        None => {
            plan_binary_removal(&mut plan, directories);
            hooks::plan_backup_removal(&mut plan, directories);
            plan.delete_directory_if_empty(&directories.get_install_directory());
        }
    }

    let state_directory = directories.state_dir.display();
    let is_state_shared = is_plugin_enabled || !installations.directories.is_empty();
    match (retention, scope) {
        (StateRetention::Keep, _) => {
            plan.summary.push(format!("State: kept in {state_directory}; --purge deletes it"));
        }
        (StateRetention::Purge, Scope::Project(_)) if is_state_shared => {
            plan.notes.push(format!("State: kept in {state_directory}, for another installation"));
        }
        (StateRetention::Purge, _) => {
            purge::plan_state_deletion(&mut plan, directories);
            if let Scope::User = scope {
                purge::plan_config_deletion(&mut plan, directories);
            }
            purge::plan_directory_deletion(&mut plan, directories);
            plan.summary.push(format!("State: deleted from {state_directory}"));
        }
    }
    Ok(plan)
}

/// Plans the hooks and commands of a Claude Code plugin in `plugin_directory`.
pub fn plan_plugin(plugin_directory: &Path) -> Result<Plan> {
    let mut plan = Plan::default();
    for (path, text) in slash_commands::build_files(&plugin_directory.join("commands")) {
        plan.write_file(path, text);
    }
    let hooks_directory = plugin_directory.join("hooks");
    let settings = Settings::open(Host::ClaudeCode, &hooks_directory)?;
    settings.add_handlers(&HookTarget::Plugin);
    plan.write_file(hooks_directory.join("hooks.json"), settings.render_text());
    Ok(plan)
}

fn plan_binary_removal(plan: &mut Plan, directories: &HostDirectories) {
    let binary = directories.get_binary_path();
    let binary_directory = binary.parent().unwrap_or(&binary);
    for path in list_directory(binary_directory) {
        if is_binary_file(&path, &binary) {
            plan.delete_file(path);
        }
    }
    if plan.is_deleted(&binary) {
        plan.summary.push("Binary: removed".into());
    }
    plan.delete_directory_if_empty(binary_directory);
}

/// Compares a file with `expected_text`, apart from the line endings that git may convert.
fn has_text(path: &Path, expected_text: &str) -> bool {
    path.is_file()
        && fs::read_to_string(path).is_ok_and(|text| text.replace("\r\n", "\n") == expected_text)
}

fn report_kept_file(plan: &mut Plan, path: &Path) {
    plan.notes.push(format!("Kept: {}, which drift did not write", path.display()));
}

fn plan_command_install(plan: &mut Plan, directory: &Path, settings: &Settings) {
    let replaces_original = settings.has_handler(|kind| kind == HandlerKind::Original);
    let is_original = |path: &Path| {
        is_regular_file(path)
            && (replaces_original
                || fs::read_to_string(path).is_ok_and(|text| mentions_original(&text)))
    };
    for (path, text) in slash_commands::build_files(directory) {
        if path.symlink_metadata().is_err() || is_original(&path) {
            plan.write_file(path, text);
        } else if !has_text(&path, &text) {
            report_kept_file(plan, &path);
        }
    }
    plan.summary
        .push("Commands: /bright-drift:status, diff, restore, pause, resume, nodiff".into());
}

fn plan_command_removal(plan: &mut Plan, directories: &HostDirectories, directory: &Path) {
    for (path, text) in slash_commands::build_files(directory) {
        if has_text(&path, &text) {
            plan.delete_file(path);
        } else if path.exists() {
            report_kept_file(plan, &path);
        }
    }
    plan.delete_directory_if_empty(directory);
    plan_parent_removal(plan, directories, directory);
}

fn is_generated_shim(path: &Path) -> bool {
    path.is_file() && fs::read_to_string(path).is_ok_and(|text| opencode_shim::is_shim(&text))
}

fn plan_shim_install(plan: &mut Plan, directories: &HostDirectories) -> Result<()> {
    let path = directories.get_shim_path();
    let text = opencode_shim::render_shim(&directories.get_binary_path());
    plan.summary.push(format!("Plugin: {}", path.display()));
    plan.summary.push("Done. Start opencode 1, or restart it. OpenCode 2 cannot load it.".into());
    record_preexisting_parent(plan, directories, &path);
    if path.symlink_metadata().is_err() {
        plan.write_file(path, text);
        return Ok(());
    }
    ensure!(is_generated_shim(&path), "{} was not written by drift; move it first", path.display());
    // The user may have moved the file to a dotfiles repository, and left a symlink.
    let real_path: PathBuf = if path.is_symlink() { dunce::canonicalize(&path)? } else { path };
    plan.write_file(real_path, text);
    Ok(())
}

fn plan_shim_removal(plan: &mut Plan, directories: &HostDirectories) {
    let path = directories.get_shim_path();
    if is_generated_shim(&path) && !path.is_symlink() {
        plan.summary.push("Plugin: removed".into());
        plan.delete_file(path.clone());
    } else if path.exists() {
        report_kept_file(plan, &path);
    }
    plan_parent_removal(plan, directories, &path);
}

/// Records the parent directory of `path` if it exists before the installer creates `path`.
fn record_preexisting_parent(plan: &mut Plan, directories: &HostDirectories, path: &Path) {
    if let Some(parent) = path.parent()
        && parent.exists()
        && !path.exists()
    {
        let mut preexisting = DirectoryList::load_preexisting(directories);
        preexisting.directories.insert(parent.to_owned());
        preexisting.plan_save(plan);
    }
}

/// Deletes the parent directory of `path` if the installer created it, and it is left empty.
fn plan_parent_removal(plan: &mut Plan, directories: &HostDirectories, path: &Path) {
    let Some(parent) = path.parent() else { return };
    let mut preexisting = DirectoryList::load_preexisting(directories);
    if !preexisting.remove_directory(parent) && plan.is_deleted(path) {
        plan.delete_directory_if_empty(parent);
    }
    preexisting.plan_save(plan);
}
