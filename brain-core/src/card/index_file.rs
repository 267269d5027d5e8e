//! Extracts the user's notes from `MEMORY.md`, whose other lines are an index of the cards.

use super::outline::{Outline, list_lines};

pub const INDEX_FILE_NAME: &str = "MEMORY.md";

/// Returns `body` with its index entries, and the headings of sections without notes, replaced by
/// empty lines. An entry summarizes a card, and can be outdated or describe a superseded one.
pub fn extract_notes(body: &str) -> String {
    let outline = Outline::parse(body);
    let mut lines = Vec::new();
    let mut pending_heading_index = None;
    for (range, line) in list_lines(body) {
        if outline.find_heading_at(range.start).is_some() {
            if let Some(index) = pending_heading_index.replace(lines.len()) {
                lines[index] = "\n";
            }
        } else if is_index_entry(line) {
            lines.push("\n");
            continue;
        } else if line.contains(char::is_alphanumeric) {
            pending_heading_index = None;
        }
        lines.push(line);
    }
    if let Some(index) = pending_heading_index {
        lines[index] = "\n";
    }
    lines.concat()
}

/// Returns whether the first text on `line` is a link to a Markdown file.
fn is_index_entry(line: &str) -> bool {
    let content = line.trim_start_matches(|first: char| !first.is_alphabetic() && first != '[');
    let Some((label, rest)) = content.strip_prefix('[').and_then(|link| link.split_once("]("))
    else {
        return content.starts_with("[[");
    };
    !label.contains(']') && rest.to_ascii_lowercase().contains(".md)")
}

#[cfg(test)]
mod tests {
    use super::extract_notes;

    #[test]
    fn keeps_notes_and_their_line_numbers() {
        let body = "## Cards\n- [A](a.md) — old\n1. [[b]]\n## VPN\n- [x] Use west, see [A](a.md)\n";
        assert_eq!(extract_notes(body), "\n\n\n## VPN\n- [x] Use west, see [A](a.md)\n");
    }
}
