//! Reads a JSON document without the middle of its long strings.
//!
//! The engine reads only the ends of a long output, prompt or file. Dropping the rest as it arrives
//! saves parsing and copying it, which would take longer than everything else in a hook.

use std::io::{self, Read};

const CHUNK_BYTES: u64 = 64 << 10;
/// Bytes retained at the start and the end of a string. Escapes can make a string's text several
/// times shorter than its JSON.
const PREFIX_BYTES: usize = 8 << 10;
const SUFFIX_BYTES: usize = 24 << 10;
/// The length of `\uXXXX`.
const MAX_ESCAPE_BYTES: usize = 6;

pub fn read_abridged_json(mut input: impl Read) -> io::Result<String> {
    let mut json = Vec::with_capacity(3 * CHUNK_BYTES as usize);
    // The offset of the content of the string that the input so far ends in.
    let mut string_offset = None;
    loop {
        let chunk_offset = json.len();
        if input.by_ref().take(CHUNK_BYTES).read_to_end(&mut json)? == 0 {
            return String::from_utf8(json).map_err(|_| io::ErrorKind::InvalidData.into());
        }
        for index in memchr::memchr_iter(b'"', &json[chunk_offset..]) {
            let quote_offset = chunk_offset + index;
            if string_offset.is_none() {
                string_offset = Some(quote_offset + 1);
            } else if !is_escaped(&json, quote_offset) {
                string_offset = None;
            }
        }
        if let Some(offset) = string_offset {
            abridge_last_string(&mut json, offset);
        }
    }
}

fn is_escaped(json: &[u8], offset: usize) -> bool {
    json[..offset].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

/// Removes the middle of the unterminated string whose content starts at `string_offset`.
fn abridge_last_string(json: &mut Vec<u8>, string_offset: usize) {
    let mut offsets = string_offset + PREFIX_BYTES..json.len().saturating_sub(SUFFIX_BYTES);
    if let Some(start) = offsets.find(|offset| is_character_start(json, *offset))
        && let Some(end) = offsets.rfind(|offset| is_character_start(json, *offset))
    {
        json.drain(start..end);
    }
}

/// Returns whether `offset` is certainly inside neither an escape nor a UTF-8 sequence.
fn is_character_start(json: &[u8], offset: usize) -> bool {
    match json[offset] {
        b'\\' => json[offset - 1] != b'\\',
        0x80..=0xbf => false,
        _ => !json[offset - MAX_ESCAPE_BYTES..offset].contains(&b'\\'),
    }
}

#[cfg(test)]
mod tests {
    use super::read_abridged_json;
    use serde_json::{Value, json};

    #[test]
    fn preserves_structure_and_both_ends_of_long_strings() {
        let mut random = fastrand::Rng::with_seed(3);
        let alphabets = ["a", "\\", "\"", "a\\\"\n", "汉😀\u{1b}", "abcdefgh \\\"\n汉\u{1}"];
        for alphabet in alphabets {
            let characters: Vec<char> = alphabet.chars().collect();
            let length = random.usize(150_000..200_000);
            let text: String =
                (0..length).map(|_| characters[random.usize(..characters.len())]).collect();
            let document = json!({ "a": text, "b": "short\\", "c": [text] }).to_string();
            let abridged: Value =
                serde_json::from_str(&read_abridged_json(document.as_bytes()).unwrap()).unwrap();
            assert_eq!(abridged["b"], "short\\");
            for value in [&abridged["a"], &abridged["c"][0]] {
                let value = value.as_str().unwrap();
                assert!(value.starts_with(&text[..text.floor_char_boundary(2_000)]));
                assert!(value.ends_with(&text[text.floor_char_boundary(text.len() - 8_000)..]));
                assert!(value.len() < text.len() || alphabet == "\\", "{alphabet:?}");
            }
        }
    }
}
