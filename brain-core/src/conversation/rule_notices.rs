//! Shows the user the pinned rules that the agent has saved.

use crate::card::ParsedCard;
use crate::card::encoding::normalize_for_parsing;
use crate::error::Result;
use crate::escape::escape_text;
use crate::id::Layer;
use crate::session::Session;
use crate::store::CardStore;
use crate::text::collapse_whitespace;
use agent_events::mask::mask;

/// Returns one line for each unreported rule of `session`, and marks the rules as reported.
pub fn take_rule_notices(session: &mut Session, cards: &CardStore) -> Result<Vec<String>> {
    let ids = std::mem::take(&mut session.state.unreported_rules);
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    session.save_state()?;
    let language = session.state.language;
    let mut notices = Vec::new();
    for id in ids {
        let Ok(card) = cards.read_card(&id) else { continue };
        let parsed =
            ParsedCard::new(card.id, &normalize_for_parsing(card.text), 0, Default::default());
        let rule = collapse_whitespace(&mask(&parsed.body));
        let scope = match id.layer {
            Layer::Global => language.select_text("every project", "所有项目"),
            _ => language.select_text("this project", "本项目"),
        };
        notices.push(escape_text(&language.select_text(
            format!(
                "brain: the agent pinned a rule for {scope}: \"{rule}\" To remove it: forget {id}"
            ),
            format!("brain：智能体为{scope}固定了一条规则：“{rule}”。撤销：forget {id}"),
        )));
    }
    Ok(notices)
}
