//! The sections of a task card, and how a card is parsed into them. No I/O happens here.
//!
//! The headings of every language are parsed, because a card can move between memory directories.

use super::labels::{find_seal_line, get_labels};
use super::markdown::{Block, format_bullet, format_fenced, split_blocks};
use crate::language::Language;
use crate::text::{collapse_whitespace, truncate_text};
use crate::tokenizer::is_substantial_message;
use agent_events::Dialect;
use agent_events::mask::mask;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::ops::{Index, IndexMut};

/// Starts a line that stands for omitted text.
pub const OMISSION_MARKER: &str = "[… ";
pub const DIGEST_MARKER: &str = "<!-- dsh-brain:digest:";
const MAX_TITLE_CHARS: usize = 80;

/// A section of a task card, in the card's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Section {
    Goal,
    Decisions,
    Messages,
    Approvals,
    Done,
    Next,
    LastReply,
    Pitfalls,
    Files,
    Commands,
    /// Also any text outside the other sections.
    Notes,
}

impl Section {
    pub const ALL: [Self; 11] = [
        Self::Goal,
        Self::Decisions,
        Self::Messages,
        Self::Approvals,
        Self::Done,
        Self::Next,
        Self::LastReply,
        Self::Pitfalls,
        Self::Files,
        Self::Commands,
        Self::Notes,
    ];

    fn from_heading(line: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|section| {
            Language::ALL.into_iter().any(|language| section.get_heading(language) == line)
        })
    }

    pub fn get_heading(self, language: Language) -> &'static str {
        match self {
            Self::Goal => language.select_text("## Goal", "## 任务"),
            Self::Decisions => language.select_text("## Key decisions", "## 关键决定"),
            Self::Messages => language.select_text("## User messages", "## 用户消息"),
            Self::Approvals => language.select_text("## Approved by the user", "## 用户已确认"),
            Self::Done => language.select_text("## Done", "## 已完成"),
            Self::Next => language.select_text("## Next steps", "## 下一步"),
            Self::LastReply => language.select_text("## Last reply", "## 上一轮结论"),
            Self::Pitfalls => language.select_text("## Pitfalls", "## 坑"),
            Self::Files => language.select_text("## Files", "## 涉及文件"),
            Self::Commands => language.select_text("## Commands to resume", "## 恢复步骤"),
            Self::Notes => language.select_text("## Notes", "## 备注"),
        }
    }

    /// Returns the English name of its items, for replies.
    pub fn get_item_name(self) -> &'static str {
        match self {
            Self::Goal => "goal lines",
            Self::Decisions => "decisions",
            Self::Messages => "user messages",
            Self::Approvals => "approved plans and answers",
            Self::Done => "done items",
            Self::Next => "next steps",
            Self::LastReply => "last reply",
            Self::Pitfalls => "pitfalls",
            Self::Files => "files",
            Self::Commands => "commands",
            Self::Notes => "note lines",
        }
    }

    pub fn format_item(self, item: &str) -> String {
        match self {
            // Before version 0.5, a record stored a command without its fence.
            Self::Commands if strip_fence(item) == item => {
                format_fenced(get_fence_language(None), item)
            }
            Self::Commands | Self::Goal | Self::Notes => format!("{item}\n"),
            _ => format_bullet(item),
        }
    }
}

/// The items of each section.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TaskContent(BTreeMap<Section, Vec<String>>);

impl Index<Section> for TaskContent {
    type Output = Vec<String>;

    fn index(&self, section: Section) -> &Vec<String> {
        static NO_ITEMS: Vec<String> = Vec::new();
        self.0.get(&section).unwrap_or(&NO_ITEMS)
    }
}

impl IndexMut<Section> for TaskContent {
    fn index_mut(&mut self, section: Section) -> &mut Vec<String> {
        self.0.entry(section).or_default()
    }
}

impl TaskContent {
    /// Parses a card, whoever wrote it.
    pub fn parse(card: &str) -> Self {
        let mut content = Self::default();
        let mut section = Section::Notes;
        for block in split_blocks(card) {
            match block {
                Block::Fenced { body, .. } if section == Section::Messages => {
                    content[section].push(body.to_owned());
                }
                Block::Fenced { source, .. } if section == Section::Commands => {
                    content[section].push(source.to_owned());
                }
                Block::Fenced { source, .. } => content[Section::Notes].push(source.to_owned()),
                // Other sections have bullets, which would turn the markers into ordinary items.
                Block::Conflict(source) => content[Section::Notes].push(source.to_owned()),
                Block::Line(line) if is_boilerplate(line) => {}
                Block::Line(line) if line.starts_with("## ") => {
                    let known_section = Section::from_heading(line.trim_end());
                    if known_section.is_none() {
                        content[Section::Notes].push(line.to_owned());
                    }
                    section = known_section.unwrap_or(Section::Notes);
                }
                Block::Line(line) => content.add_line(section, line),
            }
        }
        content
    }

    fn add_line(&mut self, section: Section, line: &str) {
        match section {
            Section::Goal | Section::Notes => self[section].push(line.to_owned()),
            Section::Commands => self[Section::Notes].push(line.to_owned()),
            Section::Messages => match line.split_once('.') {
                // A number alone precedes a fenced message.
                Some((number, "")) if number.parse::<usize>().is_ok() => {}
                Some((number, message)) if number.parse::<usize>().is_ok() => {
                    self[section].push(message.trim().to_owned());
                }
                _ => self[Section::Notes].push(line.to_owned()),
            },
            _ => match (line.strip_prefix("  "), self[section].last_mut()) {
                (Some(continuation), Some(item)) => item.extend(["\n", continuation]),
                _ => self[section].push(line.strip_prefix("- ").unwrap_or(line).to_owned()),
            },
        }
    }

    /// Applies the edits that turned `sealed_card`, a possibly truncated rendering of this content,
    /// into `current_card`.
    pub fn apply_edits(&mut self, sealed_card: &str, current_card: &str) {
        let before = Self::parse(sealed_card);
        let after = Self::parse(current_card);
        // Notes that overwrite the whole card say nothing about the sections that they lack.
        let was_overwritten = find_seal_line(current_card).is_none();
        for section in Section::ALL {
            if was_overwritten && after[section].is_empty() {
                continue;
            }
            let get_key: fn(&str) -> &str =
                if section == Section::Commands { strip_fence } else { |item| item };
            let old_keys: HashSet<&str> =
                before[section].iter().map(|item| get_key(item)).collect();
            let new_keys: HashSet<&str> = after[section].iter().map(|item| get_key(item)).collect();
            let is_removed = |key: &str| old_keys.contains(key) && !new_keys.contains(key);
            self[section].retain(|item| !is_removed(get_key(item)));
            let added = after[section].iter().filter(|item| !old_keys.contains(get_key(item)));
            self[section].extend(added.cloned());
        }
    }

    /// Appends those of `items` that `section` lacks.
    pub fn extend_unique(&mut self, section: Section, items: impl IntoIterator<Item = String>) {
        let mut known: HashSet<String> = self[section].iter().cloned().collect();
        self[section].extend(items.into_iter().filter(|item| known.insert(item.clone())));
    }

    pub fn iter_items_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.0.values_mut().flatten()
    }

    /// Returns whether it has no text but headings.
    pub fn is_empty(&self) -> bool {
        self.0.values().flatten().all(|item| item.starts_with('#') && !item.contains('\n'))
            && self[Section::Messages].is_empty()
    }

    /// Returns the start of the goal, or else of the first request, or else of any other text.
    pub fn get_title(&self) -> String {
        let messages = &self[Section::Messages];
        let find_request =
            || messages.iter().find(|text| is_substantial_message(text)).or(messages.first());
        let find_text = || self.0.values().flatten().find(|item| !item.starts_with('#'));
        let text = self[Section::Goal].first().or_else(find_request).or_else(find_text);
        let text = text.map_or("", |text| text.trim_start_matches("- "));
        truncate_text(&collapse_whitespace(&mask(text)), MAX_TITLE_CHARS)
    }
}

/// Returns the heading, without its marker, under which `card` has the user's messages.
pub fn find_messages_heading(card: &str) -> Option<&str> {
    let line = card.lines().find(|line| Section::from_heading(line) == Some(Section::Messages))?;
    line.strip_prefix("## ")
}

/// Returns the body of `item` if it is one fenced block, and otherwise `item`.
pub fn strip_fence(item: &str) -> &str {
    match split_blocks(item).as_slice() {
        [Block::Fenced { body, .. }] => body,
        _ => item,
    }
}

/// Returns the language of a command's fence. Without a `dialect`, that is the platform's shell.
pub fn get_fence_language(dialect: Option<Dialect>) -> &'static str {
    match dialect {
        Some(Dialect::Posix) => "bash",
        Some(Dialect::PowerShell) => "powershell",
        _ if cfg!(windows) => "powershell",
        _ => "bash",
    }
}

/// Returns whether `line` is blank, or one that brain or dsh-brain generates around the content.
fn is_boilerplate(line: &str) -> bool {
    const PREFIXES: [&str; 2] = [OMISSION_MARKER, "**最后更新**"];
    /// With the line that has the marker, this is the placeholder that dsh-brain's digest leaves.
    const PLACEHOLDER_STEP: &str = "- 写下一条任务进展。";
    let has_label = Language::ALL.map(get_labels).iter().any(|labels| {
        line.trim() == labels.card_heading
            || line.starts_with(labels.sealed)
            || line.starts_with(labels.omitted)
    });
    has_label
        || ["", PLACEHOLDER_STEP].contains(&line.trim())
        || PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        || line.starts_with("已消化到") && line.contains(DIGEST_MARKER)
}
