//! The mode, as the option that newer editors show and as the list that older ones know.

use agent_client_protocol_schema::v1 as acp;
use clap::ValueEnum;
use strum::VariantArray;

use super::rpc::invalid;
use crate::config::Mode;
use crate::frontends::view::{MODE_NAMES, meaning_of};

pub const OPTION: &str = "mode";

pub fn option(current: Mode) -> acp::SessionConfigOption {
    let choice = |&mode: &Mode| {
        acp::SessionConfigSelectOption::new(mode.to_string(), mode.to_string())
            .description(meaning_of(mode))
    };
    let choices: Vec<_> = Mode::VARIANTS.iter().map(choice).collect();
    let option = acp::SessionConfigOption::select(OPTION, "Mode", current.to_string(), choices);
    option.category(acp::SessionConfigOptionCategory::Mode)
}

pub fn list(current: Mode) -> acp::SessionModeState {
    let choice = |&mode: &Mode| {
        acp::SessionMode::new(mode.to_string(), mode.to_string()).description(meaning_of(mode))
    };
    acp::SessionModeState::new(
        current.to_string(),
        Mode::VARIANTS.iter().map(choice).collect(),
    )
}

pub fn named(name: &str) -> acp::Result<Mode> {
    Mode::from_str(name, false).map_err(|_| invalid(MODE_NAMES))
}
