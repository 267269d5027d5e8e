//! Describes an import to the user.

use super::plan::{ImportAction, ImportEntry, ImportPlan, NewCard};
use crate::id::Layer;
use crate::language::Language;

impl ImportPlan {
    /// Returns the source, one line for each file, and the totals.
    pub fn format_report(&self, language: Language) -> String {
        let source = self.source.display();
        let mut lines =
            vec![language.select_text(format!("From {source}:"), format!("来源 {source}："))];
        lines.extend(self.entries.iter().map(|entry| format_entry(entry, language)));
        let new_count = self.list_new_cards().count();
        let skipped_count = self.entries.len() - new_count;
        lines.push(if self.is_applied {
            language.select_text(
                format!("Imported {new_count}, skipped {skipped_count}. The source is unchanged."),
                format!("已导入 {new_count} 个，跳过 {skipped_count} 个。来源文件未改动。"),
            )
        } else {
            language.select_text(
                format!("{new_count} to import, {skipped_count} to skip."),
                format!("将导入 {new_count} 个，跳过 {skipped_count} 个。"),
            )
        });
        if self.list_new_cards().any(|card| card.id.layer == Layer::Project) {
            let remark = language.select_text(
                "Project cards are files in the workspace, which a commit shares.",
                "项目卡片是工作区中的文件，提交后他人可见。",
            );
            lines.push(remark.into());
        }
        lines.join("\n")
    }
}

fn format_entry(ImportEntry { file, action }: &ImportEntry, language: Language) -> String {
    let reason = match action {
        ImportAction::Create(card) => {
            return format!("+ {file} -> {}{}", card.id, format_remarks(card, language));
        }
        ImportAction::Duplicate { id } => {
            language.select_text(format!("same text as {id}"), format!("与 {id} 内容相同"))
        }
        ImportAction::Diverged { id } => language.select_text(
            format!(
                "imported before as {id}, which now differs; delete that card to import it again"
            ),
            format!("此前已导入为 {id}，现在两者不同；删除该卡片后可重新导入"),
        ),
        ImportAction::Empty => language.select_text("no notes", "没有内容").into(),
        ImportAction::Rejected { reason } => reason.clone(),
    };
    format!("- {file}: {reason}")
}

fn format_remarks(card: &NewCard, language: Language) -> String {
    let mut remarks: Vec<String> = Vec::new();
    if !card.masked_lines.is_empty() {
        remarks.push(language.select_text(
            format!("credentials masked in {}", card.masked_lines),
            format!("第 {} 行的凭据已遮蔽", card.masked_lines.format_list()),
        ));
    }
    if let Some(id) = &card.similar_card {
        remarks.push(language.select_text(format!("similar to {id}"), format!("与 {id} 相近")));
    }
    if card.is_excluded {
        remarks
            .push(language.select_text("superseded, so not injected", "已废弃，不会注入").into());
    } else if card.is_always_injected {
        remarks.push(
            language.select_text("injected in every conversation", "每个会话都会注入").into(),
        );
    }
    if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) }
}
