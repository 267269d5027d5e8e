//! Classifies a message as a request with content, an acknowledgement or a request to continue.

use super::query::Query;
use super::stream::list_terms;
use super::terms::Term;
use crate::text;

/// The number of characters at the start of a message that are classified.
const MAX_CLASSIFIED_LENGTH: usize = 200;
const CONTINUATION_PHRASES: [&str; 10] = [
    "continue",
    "go on",
    "carry on",
    "keep going",
    "resume",
    "left off",
    "where were we",
    "继续",
    "接着",
    "接续",
];
/// The terms that a request to continue can contain without naming a topic.
const CONTINUATION_TERMS: &str = "carry going go keep last left pick previous resume task time work working 上次 之前 任务 刚才 工作 干 接续";

/// Returns whether `message` has more content than "ok" or "go on".
pub fn is_substantial_message(message: &str) -> bool {
    let query = Query::parse(text::take_prefix(message, MAX_CLASSIFIED_LENGTH));
    let content_term_count: usize =
        query.sentences.iter().map(|sentence| sentence.terms.len()).sum();
    content_term_count > 1 && !is_continuation_request(message)
}

/// Returns whether `message` is a request to continue, and nothing else.
fn is_continuation_request(message: &str) -> bool {
    ContinuationRequest::parse(message).is_some_and(|request| !request.has_topic())
}

/// A message that asks to continue, like "go on" or "continue with the exporter".
pub struct ContinuationRequest {
    /// The variants of each term that names the work.
    topic_terms: Vec<Vec<Term>>,
}

impl ContinuationRequest {
    /// Returns `None` if `message` has no phrase that asks to continue.
    pub fn parse(message: &str) -> Option<Self> {
        let lowercase_prefix = text::take_prefix(message, MAX_CLASSIFIED_LENGTH).to_lowercase();
        if !CONTINUATION_PHRASES.iter().any(|phrase| lowercase_prefix.contains(phrase)) {
            return None;
        }
        let query = Query::parse(message);
        let mut topic_terms = Vec::new();
        for sentence_term in query.sentences.iter().flat_map(|sentence| &sentence.terms) {
            let term = &query.terms[sentence_term.term_index];
            if !CONTINUATION_TERMS.split(' ').any(|text| text == term.text) {
                topic_terms.push(term.variants.clone());
            }
        }
        Some(Self { topic_terms })
    }

    pub fn has_topic(&self) -> bool {
        !self.topic_terms.is_empty()
    }

    /// Returns whether `title` has two thirds of the topic's terms. No topic matches every title.
    pub fn matches_title(&self, title: &str) -> bool {
        let title_terms = list_terms(title);
        let is_in_title =
            |variants: &&Vec<Term>| variants.iter().any(|term| title_terms.contains(term));
        let match_count = self.topic_terms.iter().filter(is_in_title).count();
        match_count * 3 >= self.topic_terms.len() * 2
    }
}
