//! The entry points, which analyze a shell command or a call of an unknown tool.

use super::analysis::CommandAnalysis;
use super::effects::{CommandEffects, CommandKind, build_label, digest_file_stem, digest_path};
use super::interpreter::interpret_script;
use super::path_resolver::PathResolver;
use super::recorder::{MAX_ARGUMENT_BYTES, MAX_PATH_COUNT, Recorder};
use super::stream::Stream;
use super::syntax::Syntax;
use crate::filesystem;
use agent_events::Shell;
use std::path::Path;

impl CommandAnalysis {
    /// Analyzes the command in `shell`, which starts in `cwd`.
    pub fn from_shell(shell: &Shell, cwd: &Path) -> Self {
        let mut recorder = Recorder::default();
        let cwd = Some(cwd.to_owned());
        let Some(syntax) = Syntax::from_dialect(shell.dialect) else {
            recorder.record_unresolved();
            let mut analysis = recorder.finish_analysis(&shell.command, &Stream::Unknown, cwd);
            analysis.effects.kind = CommandKind::ToolScript;
            return analysis;
        };
        let resolver = PathResolver { cwd, syntax };
        let (output, final_cwd) = interpret_script(&shell.command, resolver, &mut recorder);
        recorder.finish_analysis(&shell.command, &output, final_cwd)
    }
}

impl CommandEffects {
    /// Returns the effects of a call to `tool`, of which only the string `arguments` are known.
    pub fn from_tool(tool: &str, arguments: &[String], cwd: &Path) -> Self {
        let candidates = arguments
            .iter()
            .filter(|text| text.len() < MAX_ARGUMENT_BYTES && !text.contains('\n'))
            .take(MAX_PATH_COUNT);
        let mut argument_digests = Vec::new();
        for text in candidates {
            argument_digests.push(digest_path(&filesystem::resolve_path(&cwd.join(text))));
            argument_digests.push(digest_file_stem(text));
        }
        Self { label: build_label(tool), argument_digests, ..Self::default() }
    }
}
