//! The working directory and variables of a shell.

use super::path_resolver::PathResolver;
use super::syntax::Syntax;
use std::collections::HashMap;
use std::path::PathBuf;

/// Bounds the memory of a command that doubles a variable repeatedly.
const MAX_VALUE_BYTES: usize = 1 << 20;

#[derive(Clone, PartialEq)]
pub struct Environment {
    pub resolver: PathResolver,
    /// Whether the working directory results from a `cd` that may not have run.
    pub is_cwd_uncertain: bool,
    pub previous_cwd: Option<PathBuf>,
    /// The directories that `pushd` saved.
    pub directory_stack: Vec<Option<PathBuf>>,
    /// Whether `exit` has run.
    pub has_exited: bool,
    /// The variables that the command line has set; `None` for an unknown value.
    variables: HashMap<String, Option<String>>,
}

impl Environment {
    pub fn new(resolver: PathResolver) -> Self {
        Self {
            resolver,
            is_cwd_uncertain: false,
            previous_cwd: None,
            directory_stack: Vec::new(),
            has_exited: false,
            variables: HashMap::new(),
        }
    }

    pub fn get_variable(&self, name: &str) -> Option<String> {
        if let Some(value) = self.variables.get(name) {
            return value.clone();
        }
        let directory = match (self.resolver.syntax, name) {
            (Syntax::Posix, "PWD") | (Syntax::PowerShell, "pwd") => self.resolver.cwd.clone(),
            (Syntax::Posix, "OLDPWD") => self.previous_cwd.clone(),
            (Syntax::Posix, "HOME") | (Syntax::PowerShell, "home" | "env:userprofile") => {
                std::env::home_dir()
            }
            (Syntax::PowerShell, "env:temp" | "env:tmp") => Some(std::env::temp_dir()),
            (Syntax::PowerShell, "null" | "true" | "false") => return Some(format!("${name}")),
            _ => None,
        };
        directory?.into_os_string().into_string().ok()
    }

    pub fn has_assigned(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    pub fn set_variable(&mut self, name: &str, value: Option<&str>) {
        let value = value.filter(|text| text.len() <= MAX_VALUE_BYTES);
        self.variables.insert(name.to_owned(), value.map(str::to_owned));
    }

    pub fn set_cwd(&mut self, cwd: Option<PathBuf>) {
        self.previous_cwd = std::mem::replace(&mut self.resolver.cwd, cwd);
    }

    /// Keeps only what also holds in `alternative`, the result of another branch.
    pub fn merge_branch(&mut self, alternative: Self) {
        if self.has_exited {
            *self = alternative;
            return;
        }
        if alternative.has_exited {
            return;
        }
        self.is_cwd_uncertain |=
            alternative.is_cwd_uncertain || self.resolver.cwd != alternative.resolver.cwd;
        for (name, value) in &mut self.variables {
            if alternative.variables.get(name) != Some(value) {
                *value = None;
            }
        }
    }
}
