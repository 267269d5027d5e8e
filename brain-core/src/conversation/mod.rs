//! What one conversation is sent: the initial cards and the card listing once, then new passages,
//! references and cards for each message.

mod card_listing;
mod draft;
mod explanations;
mod host;
mod injection;
mod message;
mod profile;
mod references;
mod rule_notices;
mod triggered_passages;
mod usage;

pub use card_listing::{CardLister, copy_listed_cards, list_sorted_cards};
pub use explanations::{Explanation, purge_explanations, read_explanations};
pub use host::{HostOptions, LengthUnit};
pub use injection::{InjectionRequest, Injector};
pub use profile::list_profile_warnings;
pub use rule_notices::take_rule_notices;
pub use usage::UsageLog;
