//! How thoroughly a scan checks the workspace.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScanDepth {
    /// Stats each directory, which detects creations, deletions and renames.
    Directories,
    /// Also stats each file, which detects in-place edits.
    Files,
}
