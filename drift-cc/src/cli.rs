//! Parses and runs the command line.

use crate::directories::HostDirectories;
use crate::doctor;
use crate::host::Host;
use crate::install::{self, Scope, StateRetention};
use crate::plan::Plan;
use agent_events::AgentId;
use anyhow::{Context, Result, ensure};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};
use drift_core::{Engine, Options, Request, RequestContext, RestoreRequest};
use serde::Serialize;
use std::fmt::Display;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Tells a coding agent what changed in the workspace behind its back, and who changed it.
#[derive(Parser)]
#[command(name = "drift", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// The coding agent
    #[arg(long, global = true, value_enum, default_value_t)]
    host: Host,
}

impl Cli {
    pub fn is_hook(&self) -> bool {
        matches!(self.command, Command::Hook)
    }
}

#[derive(Subcommand)]
enum Command {
    /// Add drift to a host
    Install(InstallOptions),
    /// Take drift out of a host
    Uninstall {
        #[command(flatten)]
        options: InstallOptions,
        /// Also delete state and logs and, without --project, your global drift settings
        #[arg(long)]
        purge: bool,
    },
    /// Check the installation
    Doctor,
    /// Show what drift knows and has told a session
    Status(SessionOptions),
    /// Preview what the agent would be told, about one file or all
    Diff {
        path: Option<PathBuf>,
        #[command(flatten)]
        options: SessionOptions,
    },
    /// List or restore backups of work that the agent discarded
    Restore {
        /// A file, or a directory for all that the latest call discarded in it [default: list the backups]
        path: Option<PathBuf>,
        /// Show the changes, and restore nothing
        #[arg(long)]
        diff: bool,
        /// The number of the backup in the listing [default: the newest]
        #[arg(short, long, requires = "path")]
        number: Option<usize>,
    },
    /// Stop notices in this workspace; changes are still recorded
    Pause,
    /// Start notices again, with what was missed
    Resume,
    /// Name matching files without showing a diff
    #[command(override_usage = "drift nodiff [add|remove|list] [PATTERN]...")]
    Nodiff {
        /// Gitignore-style patterns, for diff.blacklist in the project's bright-drift.yml
        #[arg(value_name = "PATTERN")]
        arguments: Vec<String>,
    },
    /// Show what was told, when and why
    Log {
        /// How many notices
        #[arg(short = 'n', long, default_value_t = 20)]
        limit: usize,
        /// Include other workspaces
        #[arg(long)]
        all: bool,
    },
    /// Print changes as they happen, until interrupted
    Watch {
        #[arg(value_name = "FOLDER")]
        directory: Option<PathBuf>,
    },
    /// Answer one hook payload on standard input; the host runs this
    Hook,
    /// Write the hooks and commands of a Claude Code plugin
    #[command(hide = true)]
    WritePlugin { directory: PathBuf },
}

#[derive(Args)]
struct InstallOptions {
    /// Use this project's .claude/settings.json, not your own
    #[arg(long)]
    project: bool,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl InstallOptions {
    fn resolve_scope(&self, directories: &HostDirectories, cwd: &Path) -> Result<Scope> {
        if self.project { Scope::resolve_project(directories, cwd) } else { Ok(Scope::User) }
    }

    fn execute_plan(&self, plan: Plan) -> Result<InstallReport> {
        let steps = if self.dry_run { plan.describe_operations() } else { plan.apply()? };
        Ok(InstallReport { steps })
    }
}

#[derive(Serialize)]
struct InstallReport {
    steps: Vec<String>,
}

impl Display for InstallReport {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.steps.join("\n"))
    }
}

#[derive(Args)]
struct SessionOptions {
    /// The session's id [default: the one last active here]
    #[arg(long)]
    session: Option<String>,
}

#[derive(Clone, Copy)]
enum OutputFormat {
    Text,
    Json,
}

pub fn run_command(cli: Cli) -> Result<ExitCode> {
    let format = if cli.json { OutputFormat::Json } else { OutputFormat::Text };
    let directories = HostDirectories::from_environment(cli.host)?;
    let cwd = dunce::canonicalize(".").context("failed to resolve the working directory")?;
    let engine = directories.create_engine();
    let project_root = directories.find_project_root(&cwd);
    let root = find_workspace_root(&engine, &project_root, &cwd);
    let run_request = |request: Request, session_id: Option<String>| -> Result<()> {
        let agent = session_id.map(AgentId::main);
        let context =
            RequestContext { root, cwd: &cwd, agent: agent.as_ref(), pauses_workspace: true };
        print_result(&engine.execute_request(&context, &request)?, format)
    };
    match cli.command {
        Command::Install(options) => {
            let scope = options.resolve_scope(&directories, &cwd)?;
            let plan = install::plan_install(&directories, &scope)?;
            print_result(&options.execute_plan(plan)?, format)?;
        }
        Command::Uninstall { options, purge } => {
            let scope = options.resolve_scope(&directories, &cwd)?;
            let retention = if purge { StateRetention::Purge } else { StateRetention::Keep };
            let plan = install::plan_uninstall(&directories, &scope, retention)?;
            print_result(&options.execute_plan(plan)?, format)?;
        }
        Command::Doctor => {
            let diagnosis = doctor::diagnose_installation(&directories, root);
            print_result(&diagnosis, format)?;
            if !diagnosis.ok {
                return Ok(ExitCode::FAILURE);
            }
        }
        Command::Status(options) => run_request(Request::Status, options.session)?,
        Command::Diff { path, options } => run_request(Request::Diff(path), options.session)?,
        Command::Restore { path: None, diff: false, .. } => {
            run_request(Request::ListBackups, None)?
        }
        Command::Restore { path, diff, number } => {
            let selection =
                RestoreRequest { path: path.unwrap_or_else(|| root.to_owned()), number };
            let request =
                if diff { Request::PreviewRestore(selection) } else { Request::Restore(selection) };
            run_request(request, None)?;
        }
        Command::Pause => run_request(Request::Pause(true), None)?,
        Command::Resume => run_request(Request::Pause(false), None)?,
        Command::Nodiff { arguments } => run_request(Request::parse_nodiff(arguments)?, None)?,
        Command::Log { limit, all } => {
            let root_filter = if all { None } else { Some(root) };
            print_log(&engine, root_filter, limit, format)?;
        }
        Command::Watch { directory } => {
            watch_workspace(&directories, directory.as_deref().unwrap_or(root), format)?;
        }
        // `main` handles a hook unless standard input is a terminal.
        Command::Hook => Cli::command()
            .error(ErrorKind::Io, "`drift hook` expects a host's payload on standard input")
            .exit(),
        Command::WritePlugin { directory } => {
            install::plan_plugin(&directory)?.apply()?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the nearest ancestor of `cwd` in which a session was started, up to `project_root`.
fn find_workspace_root<'a>(engine: &Engine, project_root: &'a Path, cwd: &'a Path) -> &'a Path {
    let mut ancestors = cwd.ancestors().take_while(|directory| directory.starts_with(project_root));
    ancestors.find(|directory| engine.has_workspace_state(directory)).unwrap_or(project_root)
}

fn print_result(result: &(impl Serialize + Display), format: OutputFormat) -> Result<()> {
    match format {
        OutputFormat::Text => print_line(&result.to_string()),
        OutputFormat::Json => print_line(&serde_json::to_string_pretty(result)?),
    }
}

/// Ignores a broken pipe, which a reader such as `head` causes.
fn print_line(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

fn print_log(
    engine: &Engine,
    root_filter: Option<&Path>,
    limit: usize,
    format: OutputFormat,
) -> Result<()> {
    let entries = engine.read_notice_log(root_filter, limit);
    match format {
        OutputFormat::Json => print_line(&serde_json::to_string_pretty(&entries)?),
        OutputFormat::Text if entries.is_empty() => print_line("Nothing has been told yet."),
        OutputFormat::Text => entries.iter().try_for_each(|entry| print_line(&entry.to_string())),
    }
}

/// Prints each change below `root`, until a write to standard output fails.
fn watch_workspace(directories: &HostDirectories, root: &Path, format: OutputFormat) -> Result<()> {
    ensure!(root.is_dir(), "{} is not a folder", root.display());
    let root = dunce::canonicalize(root)?;
    let engine = Engine::new(Options { watch: true, ..directories.build_engine_options() });
    engine.watch_changes(&root, |changes| {
        if changes.is_empty() {
            eprintln!("Watching {}. Press Ctrl-C to stop.", root.display());
        }
        let time = chrono::Local::now().format("%H:%M:%S");
        let write_result = changes.iter().try_for_each(|change| match format {
            OutputFormat::Text => writeln!(io::stdout(), "{time}  {change}"),
            OutputFormat::Json => writeln!(io::stdout(), "{}", serde_json::json!(change)),
        });
        if write_result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(())
}
