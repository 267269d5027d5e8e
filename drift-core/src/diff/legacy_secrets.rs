//! Masks the secrets whose label is in a legacy encoding, such as `密码` in GBK.

use crate::filesystem::paths::{decode_bytes, encode_raw_bytes, has_raw_bytes};
use agent_events::mask::{MASK, find_secrets};
use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use std::borrow::Cow;

/// A file does not declare its encoding, so each of these is tried.
static ENCODINGS: [&Encoding; 6] = [GBK, BIG5, SHIFT_JIS, EUC_KR, WINDOWS_1251, WINDOWS_1252];
/// Length of the end of the preceding text in which a label or a table header is searched.
const CONTEXT_BYTES: usize = 1_024;

/// Returns `line` unchanged if it and the end of `preceding_text` are UTF-8.
pub fn mask_legacy_line<'a>(preceding_text: &str, line: &'a str) -> Cow<'a, str> {
    let context_start = preceding_text.len().saturating_sub(CONTEXT_BYTES);
    let context = &preceding_text[preceding_text.ceil_char_boundary(context_start)..];
    if !has_raw_bytes(line) && !has_raw_bytes(context) {
        return line.into();
    }
    let context_bytes = encode_raw_bytes(context);
    let mut line_bytes = encode_raw_bytes(line);
    for encoding in ENCODINGS {
        let (text, is_malformed) = encoding.decode_without_bom_handling(&line_bytes);
        if is_malformed {
            continue;
        }
        let (decoded_context, _) = encoding.decode_without_bom_handling(&context_bytes);
        let findings = find_secrets(&decoded_context, &text);
        if findings.is_empty() {
            continue;
        }
        let mut masked_text = text.into_owned();
        for finding in findings.into_iter().rev() {
            masked_text.replace_range(finding.range, MASK);
        }
        line_bytes = encoding.encode(&masked_text).0.into_owned();
    }
    decode_bytes(&line_bytes).into()
}
