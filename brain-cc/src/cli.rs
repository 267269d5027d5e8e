//! The command-line interface. The doc comments in this file are the `--help` text.

use brain_core::Layer;
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;

/// A coding agent's memory: Markdown cards, and the right passage at the right time.
///
/// A card is named by its id, such as project/decisions.md, or by a name that only one card has.
#[derive(Parser)]
#[command(name = "brain", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Use only the cards in this folder, as the global layer
    #[arg(long, global = true)]
    pub dir: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Card(CardCommand),
    /// Show the folders in use, and name every card or setting with a problem
    Doctor,
    /// Serve the memory tools over MCP, on standard input and output
    Mcp,
}

#[derive(Subcommand)]
pub enum CardCommand {
    /// Show what a message would have injected
    Recall(RecallArguments),
    /// Find the best passages, relevant or not, in any layer
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        /// global, project, realtime or log [default: all]
        #[arg(long)]
        layer: Option<Layer>,
        #[arg(short = 'n', long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=100))]
        limit: u16,
    },
    /// List the cards
    List {
        /// global, project, realtime or log [default: all]
        #[arg(long)]
        layer: Option<Layer>,
        /// List the deleted cards that can be restored
        #[arg(long)]
        deleted: bool,
    },
    /// Print a card
    Show {
        card: String,
        /// An earlier version, by its number in `history`
        #[arg(long)]
        version: Option<usize>,
    },
    /// Create a card
    Add(AddArguments),
    /// Change a card; with no option, in $EDITOR
    Edit(EditArguments),
    /// Rename a card, or move it between the project and the global layer; its history follows
    Mv(MoveArguments),
    /// Delete a card; `restore` brings it back, unless it is purged
    Rm(RemoveArguments),
    /// List a card's versions, or compare them
    History {
        card: String,
        /// Compare this version with the card as it is, or with a second version
        #[arg(long, num_args = 1..=2, value_name = "VERSION")]
        diff: Vec<usize>,
    },
    /// Bring back an earlier version
    Restore {
        card: String,
        /// Its number in `history` [default: the latest that differs from the card]
        version: Option<usize>,
    },
    /// Import Claude Code's memory of this project, or a directory of Markdown
    Import(ImportArguments),
    /// Take over the history of a workspace whose move to this path was not detected
    ImportHistory {
        /// Where the workspace was
        old_path: PathBuf,
    },
}

#[derive(Args)]
pub struct RecallArguments {
    /// The message
    #[arg(required_unless_present = "batch", conflicts_with = "batch")]
    pub message: Vec<String>,
    /// Also show the terms, the scores, and why each passage is or is not injected
    #[arg(long)]
    pub why: bool,
    /// Read {"query": ...} lines, and answer each with {"hits": [{"card": ..., "text": ...}]}
    #[arg(long)]
    pub batch: bool,
}

#[derive(Args)]
pub struct SecretArguments {
    /// Save the text as it is, with any secret in it. The model still sees secrets masked
    #[arg(long)]
    pub verbatim: bool,
}

#[derive(Args)]
pub struct SearchKeyArguments {
    /// One sentence on when the card matters, which the card listing shows
    #[arg(long, value_name = "TEXT")]
    pub description: Option<String>,
    /// Add words that a request might use, in any language, separated by commas
    #[arg(long, value_name = "WORDS")]
    pub keywords: Vec<String>,
}

#[derive(Args)]
pub struct AddArguments {
    /// Its id; a bare name is a project card
    pub card: String,
    /// Its text [default: standard input]
    #[arg(allow_hyphen_values = true)]
    pub text: Option<String>,
    #[command(flatten)]
    pub keys: SearchKeyArguments,
    #[command(flatten)]
    pub secrets: SecretArguments,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("change").args(["append", "replace", "overwrite"]))]
pub struct EditArguments {
    pub card: String,
    /// Add this at the end; - for standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub append: Option<String>,
    /// Replace a passage that occurs once
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], allow_hyphen_values = true)]
    pub replace: Option<Vec<String>>,
    /// Replace the whole text; - for standard input
    #[arg(long, value_name = "TEXT", requires = "base", allow_hyphen_values = true)]
    pub overwrite: Option<String>,
    /// The revision that you read, from `show --json`. Changes since then are merged in
    #[arg(long, value_name = "REVISION", requires = "overwrite")]
    pub base: Option<String>,
    #[command(flatten)]
    pub keys: SearchKeyArguments,
    #[command(flatten)]
    pub secrets: SecretArguments,
}

#[derive(Args)]
pub struct ImportArguments {
    /// A directory or a file [default: Claude Code's memory directory for this project]
    pub source: Option<PathBuf>,
    /// Create global cards instead of project cards
    #[arg(long)]
    pub global: bool,
    /// Only show what would be imported
    #[arg(long, conflicts_with = "yes")]
    pub dry_run: bool,
    /// Import without asking
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub secrets: SecretArguments,
}

#[derive(Args)]
pub struct MoveArguments {
    pub card: String,
    /// Its new id or name, or a layer or directory such as global or adr/
    pub destination: String,
    /// Move it into the repository even if it may contain a secret
    #[arg(long)]
    pub verbatim: bool,
}

#[derive(Args)]
pub struct RemoveArguments {
    pub card: String,
    /// Also delete its history and every stored excerpt of it. This cannot be undone
    #[arg(long)]
    pub purge: bool,
    /// Purge without asking
    #[arg(short, long, requires = "purge")]
    pub yes: bool,
}
