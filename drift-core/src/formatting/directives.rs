//! Comments that apply to the next line, whose meaning therefore depends on where that line ends.

const NEXT_LINE_MARKERS: [&str; 5] =
    ["@ts-ignore", "@ts-expect-error", "-next-line", "NOLINTNEXTLINE", "disable-next"];

/// Returns each line of `text` that follows such a comment, without its whitespace.
pub fn list_directive_targets(text: &str) -> Vec<String> {
    let mut targets = Vec::new();
    let mut follows_directive = false;
    for line in text.lines() {
        if follows_directive {
            targets.push(line.split_whitespace().collect());
        }
        follows_directive = NEXT_LINE_MARKERS.iter().any(|marker| line.contains(marker));
    }
    targets
}
