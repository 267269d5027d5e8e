//! A message under construction, and what the conversation will contain once it is delivered.

use super::message::{CardText, Message};
use crate::id::CardId;
use crate::listing::hash_card_id;
use crate::retrieval::{Hit, Recall, Verdict};
use crate::session::SentContent;
use crate::store::CardContent;
use crate::task::omit_conflicts;
use crate::text::count_utf16_units;
use crate::tokenizer::split_sentences;
use agent_events::mask::mask;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Returns the line about the stale paths that a text of a card cites, if there are any.
pub type WarningFinder<'a> = &'a dyn Fn(&CardId, &str) -> Option<String>;

pub struct Draft {
    pub message: Message,
    pub sent: SentContent,
    /// The cards in `message` that do not depend on the prompt.
    pub initial_ids: Vec<CardId>,
    /// The number of cards that `message` lists or announces.
    pub listed_count: usize,
}

impl Draft {
    pub fn record_initial_card(&mut self, id: &CardId, sent_text: &str) {
        self.sent.clause_digests.extend(hash_clauses(id, sent_text));
        self.initial_ids.push(id.clone());
    }

    /// Adds a task card, which only the request's byte limit can truncate. Returns its length.
    pub fn add_task_card(&mut self, card: &CardContent, role: &str) -> usize {
        // Unlike another card, a task card is not withheld whole, because the task would be lost.
        let undisputed_text = omit_conflicts(&card.text);
        if undisputed_text.is_some() {
            let id = &card.id;
            self.message.add_remark(&self.message.get_language().select_text(
                format!("{id} has merge conflict markers, and the lines between them are omitted. memory_read shows them; ask the user which version applies"),
                format!("{id} 含有合并冲突标记，已省略标记之间的行。可用 memory_read 查看，并请向用户确认以哪个版本为准"),
            ));
        }
        let card_text = undisputed_text.as_ref().unwrap_or(&card.text);
        let text = CardText { id: &card.id, role, text: card_text, first_line: 1 };
        let added = self.message.suspend_char_limit(|message| message.add_card(&text, usize::MAX));
        let Some(sent_text) = added else { return 0 };
        self.record_initial_card(&card.id, &sent_text);
        count_utf16_units(&sent_text)
    }

    /// Adds the passages that `recall` selected, and updates the verdict of each one it omits.
    pub fn add_passages(&mut self, recall: &mut Recall, find_warning: WarningFinder) {
        for hit in recall.hits.iter_mut().filter(|hit| hit.verdict == Verdict::Injected) {
            hit.verdict = self.add_passage(hit, find_warning);
        }
    }

    /// Adds `hit`, and returns its verdict.
    pub fn add_passage(&mut self, hit: &Hit, find_warning: WarningFinder) -> Verdict {
        if self.is_passage_sent(hit) {
            return Verdict::AlreadyShown;
        }
        let mut label = hit.format_source();
        if let Some(reason) = &hit.trigger {
            label += &format!("; {}", reason.format_text(self.message.get_language()));
        }
        let added = self.message.add_with_warning(find_warning(&hit.id, &hit.text), |message| {
            message.add_note(&hit.id, &label, &hit.text, usize::MAX)
        });
        let Some(sent_text) = added else { return Verdict::OverBudget };
        self.sent.clause_digests.extend(hash_clauses(&hit.id, &sent_text));
        self.sent.revisions.insert(hit.id.clone(), hit.card_digest);
        self.sent.mentioned_cards.insert(hash_card_id(&hit.id));
        Verdict::Injected
    }

    pub fn is_passage_sent(&self, hit: &Hit) -> bool {
        let is_text_sent = |text: &str| {
            hash_clauses(&hit.id, text).all(|digest| self.sent.clause_digests.contains(&digest))
        };
        let is_card_changed =
            self.sent.revisions.get(&hit.id).is_some_and(|digest| *digest != hit.card_digest);
        // Another query selects another window around the same sentence, which is no new content.
        is_text_sent(&hit.text) || !is_card_changed && is_text_sent(&mask(&hit.best_sentence))
    }
}

/// Returns a digest of each clause of `text`. It is independent of the surrounding clauses.
fn hash_clauses<'a>(id: &CardId, text: &'a str) -> impl Iterator<Item = u64> + use<'a> {
    let seed = xxh3_64_with_seed(id.to_string().as_bytes(), 0);
    text.lines()
        .flat_map(split_sentences)
        .flat_map(|sentence| sentence.split([',', '，']))
        .map(str::trim)
        .filter(|clause| !clause.is_empty())
        .map(move |clause| xxh3_64_with_seed(clause.as_bytes(), seed))
}
