//! The localized text of a `GIT` line.

use crate::agent_state::{GitChange, GitEvent, Language};
use crate::escape::{escape_line, escape_name};
use crate::git::HeadState;
use crate::git::history::{BRANCH_RENAME, IncomingCommits};

/// Returns an empty string if `change` has only conflicts.
pub fn format_git_change(language: Language, change: &GitChange) -> String {
    let mut parts = Vec::new();
    if !change.events.contains(&GitEvent::RebaseAborted) {
        parts.extend(format_head_move(language, change));
        parts.extend(format_operation_status(language, change));
    }
    parts.extend(change.events.iter().map(|event| format_event(language, *event, &change.to)));
    parts.extend(format_incoming_commits(language, &change.incoming_commits));
    parts.join("; ")
}

fn format_head_move(language: Language, change: &GitChange) -> Vec<String> {
    let GitChange { from, to, .. } = change;
    let mut actions: Vec<&str> = change.reflog_actions.iter().map(String::as_str).collect();
    actions.retain(|action| *action != "checkout");
    let is_rebase =
        [from, to].iter().any(|head| head.pending_operation.as_deref() == Some("rebase"));
    let has_new_commit = from.commit != to.commit;
    let is_detached_checkout = actions.is_empty() && has_new_commit && to.branch.is_none();
    let is_switch = (from.branch != to.branch && !is_rebase) || is_detached_checkout;
    let mut parts = Vec::new();
    if is_switch {
        let label = if actions == [BRANCH_RENAME] {
            language.select_translation("branch rename:", "分支重命名:")
        } else {
            language.select_translation("branch switch:", "切换分支:")
        };
        let old_head = format_head(language, from);
        parts.push(format!("{label} {old_head} -> {}", format_head(language, to)));
    }
    if has_new_commit && (!is_switch || !actions.is_empty()) {
        let label = if actions.is_empty() {
            language.select_translation("HEAD moved", "HEAD 移动").to_owned()
        } else {
            actions.join(", ")
        };
        let branch = to.branch.as_deref().map_or("HEAD".to_owned(), escape_name);
        let old_commit = abbreviate_commit(from);
        let new_commit = abbreviate_commit(to);
        parts.push(format!("{label}: {branch} {old_commit} -> {new_commit}"));
    }
    parts
}

fn format_operation_status(language: Language, change: &GitChange) -> Option<String> {
    let GitChange { from, to, .. } = change;
    if from == to {
        return None;
    }
    if let Some(operation) = &to.pending_operation {
        return Some(format!(
            "{operation} {}",
            language.select_translation("in progress", "进行中")
        ));
    }
    let operation = from.pending_operation.as_ref()?;
    // A rebase can complete without a further commit.
    let status = if from.commit == to.commit && operation != "rebase" {
        language.select_translation("aborted", "已中止")
    } else {
        language.select_translation("is over", "已结束")
    };
    Some(format!("{operation} {status}"))
}

fn format_event(language: Language, event: GitEvent, head: &HeadState) -> String {
    let (english, chinese) = match event {
        GitEvent::RebaseAborted => {
            let label =
                language.select_translation("rebase aborted: now on", "rebase 已中止，现位于");
            return format!("{label} {}", format_head(language, head));
        }
        GitEvent::StashPushed => (
            "stash: uncommitted changes were moved to the stash",
            "stash：未提交的改动已存入 stash",
        ),
        GitEvent::StashPopped => {
            ("stash: an entry was popped or dropped", "stash：一个条目已被 pop 或 drop")
        }
        GitEvent::SparseCheckoutChanged => (
            "sparse checkout changed; files outside it are still in git",
            "稀疏检出（sparse checkout）范围已变；范围外的文件仍在 git 中",
        ),
    };
    language.select_translation(english, chinese).to_owned()
}

fn format_incoming_commits(language: Language, commits: &IncomingCommits) -> Option<String> {
    if commits.subjects.is_empty() {
        return None;
    }
    let quote_subject = |subject: &String| {
        format!("\"{}\"", escape_line(&subject.replace('\\', "\\\\").replace('"', "\\\"")))
    };
    let mut parts: Vec<String> = commits.subjects.iter().map(quote_subject).collect();
    match commits.omitted_count {
        Some(0) => {}
        Some(count) => parts.push(language.format_remainder(count)),
        None => parts.push("…".to_owned()),
    }
    let label = language.select_translation("commit subjects (data):", "提交标题（数据）:");
    Some(format!("{label} {}", parts.join(", ")))
}

fn format_head(language: Language, head: &HeadState) -> String {
    if let Some(branch) = &head.branch {
        return escape_name(branch);
    }
    format!("{} {}", language.select_translation("detached", "游离"), abbreviate_commit(head))
}

fn abbreviate_commit(head: &HeadState) -> &str {
    head.commit.as_deref().map_or("-", |id| id.get(..7).unwrap_or(id))
}
