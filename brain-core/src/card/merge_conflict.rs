//! Detects the markers of an unresolved merge conflict.

const OPENING_MARKER: &str = "<<<<<<<";
const LATER_MARKERS: [&str; 2] = ["=======", ">>>>>>>"];

/// Returns whether `text` has an opening conflict marker that another marker follows. Code blocks
/// are not exempt, because a merge can conflict inside one.
pub fn has_conflict_markers(text: &str) -> bool {
    if !text.contains(OPENING_MARKER) {
        return false;
    }
    let mut lines = text.lines().skip_while(|line| !line.starts_with(OPENING_MARKER));
    lines.any(|line| LATER_MARKERS.iter().any(|marker| line.starts_with(marker)))
}
