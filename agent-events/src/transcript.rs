//! Finds a tool call's result, as the model received it, in a host's JSON Lines transcript.
//!
//! Neither format is a stable interface, so a record that is not understood is skipped.

use crate::event::StoredResult;
use crate::json::parse_json;
use serde_json::Value;

/// Returns the result of the call `call_id` in a Claude Code `transcript`.
pub fn find_claude_code_result(transcript: &str, call_id: &str) -> StoredResult {
    let lines = transcript.lines().rev().filter(|line| line.contains(call_id));
    for record in lines.flat_map(parse_json::<Value>) {
        let mut blocks = record["message"]["content"].as_array().into_iter().flatten();
        if let Some(result) = blocks.find(|block| block["tool_use_id"] == call_id) {
            return StoredResult::Text(join_text_blocks(&result["content"]));
        }
    }
    StoredResult::Unknown
}

/// Returns all results from that of the call `call_id` on in a Codex `transcript`. Later results
/// count because Codex returns the output of a slow command or script in parts.
pub fn find_codex_result(transcript: &str, call_id: &str) -> StoredResult {
    let mut outputs: Vec<Value> = Vec::new();
    let is_recorded = transcript.contains(call_id);
    let mut is_mentioned = false;
    for line in transcript.lines().rev() {
        is_mentioned |= line.contains(call_id);
        if !line.contains("\"call_id\"") {
            continue;
        }
        let Ok(mut record) = parse_json::<Value>(line) else { continue };
        let item = record["payload"].take();
        if item.get("output").is_some() {
            outputs.push(item);
            continue;
        }
        let is_answered = outputs.iter().any(|output| output["call_id"] == item["call_id"]);
        // A call within a script has no result of its own, and is mentioned only once it ends.
        let is_script = item["type"] == "custom_tool_call" && item["name"] == "exec";
        let is_enclosing_script = is_script && (is_mentioned || !is_recorded && !is_answered);
        if item["call_id"] != call_id && !is_enclosing_script {
            continue;
        }
        if !is_answered {
            return StoredResult::Pending;
        }
        let texts: Vec<String> =
            outputs.iter().map(|item| join_text_blocks(&item["output"])).collect();
        let text = texts.join("\n");
        // A script usually prints a command's result as JSON.
        let strings = text.lines().flat_map(parse_json::<Value>).map(join_strings);
        let decoded_texts: Vec<String> = strings.collect();
        return StoredResult::Text(format!("{text}\n{}", decoded_texts.join("\n")));
    }
    StoredResult::Unknown
}

/// Returns `content`, which is a string or an array of blocks, as text.
fn join_text_blocks(content: &Value) -> String {
    let Some(blocks) = content.as_array() else {
        return content.as_str().unwrap_or_default().to_owned();
    };
    blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// Returns the strings at any depth of `value`, separated by line breaks.
fn join_strings(value: Value) -> String {
    let children: Vec<Value> = match value {
        Value::String(text) => return text,
        Value::Array(items) => items,
        Value::Object(fields) => fields.into_values().collect(),
        _ => Vec::new(),
    };
    children.into_iter().map(join_strings).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn build_rollout(items: &[Value]) -> String {
        items.iter().map(|item| format!("{}\n", json!({ "payload": item }))).collect()
    }

    #[test]
    fn finds_codex_result_of_direct_call_and_of_call_within_script() {
        let printed = json!({ "output": "name = \"amy\"\n" }).to_string();
        let items = [
            json!({ "type": "function_call", "call_id": "direct" }),
            json!({ "type": "function_call_output", "call_id": "direct", "output": "[REDACTED]" }),
            json!({ "type": "custom_tool_call", "name": "exec", "call_id": "outer" }),
            json!({ "type": "item_completed", "item": { "id": "inner", "text": "original" } }),
            json!({ "call_id": "outer", "output": [{ "text": printed }] }),
            json!({ "type": "custom_tool_call", "name": "exec", "call_id": "next" }),
        ];
        let find_result = |count, id| find_codex_result(&build_rollout(&items[..count]), id);
        assert_eq!(find_result(1, "direct"), StoredResult::Pending);
        assert_eq!(find_result(2, "direct"), StoredResult::Text("[REDACTED]\n".into()));
        assert_eq!(find_result(3, "inner"), StoredResult::Pending);
        assert_eq!(find_result(5, "absent"), StoredResult::Unknown);
        let StoredResult::Text(text) = find_result(6, "inner") else { panic!("expected a text") };
        assert!(text.contains("name = \"amy\"\n") && !text.contains("original"), "{text}");
    }
}
