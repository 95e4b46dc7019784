//! Masks a conversation on its way to the model, each text once.

use crate::contract::chat::{Conversation, Message};
use crate::redact::Redactor;

/// The texts of the last request. A conversation mostly grows at its end, and what was sent once
/// must go again as it was, or the vendor's cache misses.
#[derive(Default)]
pub struct MaskedMessages(Vec<Text>);

struct Text {
    given: String,
    /// The masked text, or `None` if masking changed nothing.
    masked: Option<String>,
}

impl MaskedMessages {
    pub fn mask(&mut self, conversation: &mut Conversation, redactor: &Redactor) {
        let mut texts = vec![&mut conversation.system];
        for message in &mut conversation.messages {
            match message {
                Message::User(text) => texts.push(text),
                Message::ToolResults(results) => {
                    texts.extend(results.iter_mut().map(|it| &mut it.content))
                }
                // The model's own words go back unchanged, since some vendors sign them.
                Message::Assistant(_) => {}
            }
        }
        let same = self
            .0
            .iter()
            .zip(&texts)
            .take_while(|(known, text)| known.given == ***text);
        let same = same.count();
        self.0.truncate(same);
        self.0.extend(texts[same..].iter().map(|text| Text {
            given: (**text).clone(),
            masked: Some(redactor.mask(text)).filter(|masked| masked != *text),
        }));
        for (text, known) in texts.into_iter().zip(&self.0) {
            if let Some(masked) = &known.masked {
                text.clone_from(masked);
            }
        }
    }
}
