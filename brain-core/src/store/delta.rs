//! Encodes one version of a card as its differences from another. No I/O happens here.
//!
//! A diff crate would find smaller deltas, but takes quadratic time and requires valid text.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// A shorter line costs less as a literal than as a reference.
const MIN_COPY_BYTES: usize = 8;

#[derive(Serialize, Deserialize)]
enum Instruction {
    Copy { offset: usize, length: usize },
    Insert(Vec<u8>),
}

/// The instructions that build a target from a base.
#[derive(Default, Serialize, Deserialize)]
pub struct Delta(Vec<Instruction>);

impl Delta {
    /// Copies the common prefix and suffix, and each line between them that `base` has there.
    pub fn compute_from(base: &[u8], target: &[u8]) -> Self {
        let prefix_length = count_equal_bytes(base.iter(), target.iter());
        let suffix_length = count_equal_bytes(
            base[prefix_length..].iter().rev(),
            target[prefix_length..].iter().rev(),
        );
        let base_end = base.len() - suffix_length;
        let mut line_offsets = HashMap::default();
        let mut offset = prefix_length;
        for line in split_lines(&base[prefix_length..base_end]) {
            line_offsets.entry(line).or_insert(offset);
            offset += line.len();
        }

        let mut delta = Self::default();
        delta.add_copy(0, prefix_length);
        for line in split_lines(&target[prefix_length..target.len() - suffix_length]) {
            if let Some(end) = delta.get_copy_end()
                && base[end..].starts_with(line)
            {
                delta.add_copy(end, line.len());
            } else if let Some(&offset) = line_offsets.get(line)
                && line.len() >= MIN_COPY_BYTES
            {
                delta.add_copy(offset, line.len());
            } else {
                delta.add_literal(line);
            }
        }
        delta.add_copy(base_end, suffix_length);
        delta
    }

    /// Returns the target. Returns `None` if the delta is damaged, and refers beyond `base` or
    /// exceeds `max_bytes`.
    pub fn apply_to(&self, base: &[u8], max_bytes: usize) -> Option<Vec<u8>> {
        let mut target = Vec::new();
        for instruction in &self.0 {
            target.extend_from_slice(match instruction {
                Instruction::Copy { offset, length } => base.get(*offset..)?.get(..*length)?,
                Instruction::Insert(bytes) => bytes,
            });
            if target.len() > max_bytes {
                return None;
            }
        }
        Some(target)
    }

    /// Returns the offset in the base at which the last instruction ends, if that is a copy.
    fn get_copy_end(&self) -> Option<usize> {
        match self.0.last()? {
            Instruction::Copy { offset, length } => Some(offset + length),
            Instruction::Insert(_) => None,
        }
    }

    fn add_copy(&mut self, start: usize, byte_count: usize) {
        match self.0.last_mut() {
            Some(Instruction::Copy { offset, length }) if *offset + *length == start => {
                *length += byte_count;
            }
            _ => self.0.push(Instruction::Copy { offset: start, length: byte_count }),
        }
    }

    fn add_literal(&mut self, bytes: &[u8]) {
        match self.0.last_mut() {
            Some(Instruction::Insert(literal)) => literal.extend_from_slice(bytes),
            _ => self.0.push(Instruction::Insert(bytes.to_vec())),
        }
    }
}

fn count_equal_bytes<'a>(
    left: impl Iterator<Item = &'a u8>,
    right: impl Iterator<Item = &'a u8>,
) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).count()
}

fn split_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn generate_text() -> impl Strategy<Value = Vec<u8>> {
        let parts = vec![&b"\n"[..], b"a", b"\xff\0", b"first long line\n", b"other long line\r\n"];
        prop::collection::vec(prop::sample::select(parts), 0..20).prop_map(|parts| parts.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn rebuilds_any_target(base in generate_text(), target in generate_text()) {
            let delta = Delta::compute_from(&base, &target);
            prop_assert_eq!(delta.apply_to(&base, usize::MAX), Some(target));
        }
    }

    #[test]
    fn stores_only_changed_lines_when_both_ends_change() {
        let body: String = (0..1_000).map(|number| format!("fact number {number}\n\n")).collect();
        let base = format!("updated: Monday\n{body}");
        let target = format!("updated: Friday\n{body}one more fact\n");
        let delta = Delta::compute_from(base.as_bytes(), target.as_bytes());
        assert!(postcard::to_vec(&delta).unwrap().len() < 100);
    }
}
