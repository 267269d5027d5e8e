//! A length limit in the two units in which hosts measure text.

use crate::text::count_utf16_units;

#[derive(Clone, Copy)]
pub struct Capacity {
    /// UTF-16 code units.
    pub chars: usize,
    pub bytes: usize,
}

impl Capacity {
    /// Returns what remains after `line` and its line break, or `None` if they do not fit.
    pub fn subtract_line(self, line: &str) -> Option<Self> {
        Some(Self {
            chars: self.chars.checked_sub(count_utf16_units(line) + 1)?,
            bytes: self.bytes.checked_sub(line.len() + 1)?,
        })
    }

    pub fn scale_by_percent(self, percent: usize) -> Self {
        Self { chars: self.chars / 100 * percent, bytes: self.bytes / 100 * percent }
    }
}
