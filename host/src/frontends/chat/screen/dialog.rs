//! A question or a list that stands in for the input, which keeps what was typed there.

use crate::base::escapes::strip_escapes;
use crate::frontends::chat::input::Input;
use crate::frontends::chat::menu::{Item, Menu};
use crate::frontends::chat::terminal::Frame;
use crate::frontends::view::stream::{Stream, wrap};

#[derive(Default)]
pub struct Dialog {
    title: String,
    choices: &'static str,
    hints: Vec<String>,
    pub(super) menu: Option<Menu>,
    pub(super) input: Input,
    pub(super) purpose: Purpose,
    is_hidden: bool,
}

/// Who gets the answer.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Purpose {
    #[default]
    Chat,
    Pager,
    History,
}

pub struct Answer {
    pub text: String,
    /// The place of the chosen item in a list.
    pub item: usize,
}

impl Dialog {
    pub fn question(title: &str, choices: &'static str, hints: Vec<String>) -> Self {
        Self {
            title: strip_escapes(title).into_owned(),
            choices,
            hints,
            ..Self::default()
        }
    }

    pub fn secret(title: &str) -> Self {
        Self {
            is_hidden: true,
            ..Self::question(title, "", Vec::new())
        }
    }

    pub fn list(title: &str, items: Vec<Item>) -> Self {
        Self {
            menu: Some(Menu::new(items)),
            ..Self::question(title, "", Vec::new())
        }
    }

    pub(super) fn list_for(purpose: Purpose, title: &str, items: Vec<Item>) -> Self {
        Self {
            purpose,
            ..Self::list(title, items)
        }
    }

    /// Returns `None` for a list in which nothing matches.
    pub(super) fn answer(&self) -> Option<Answer> {
        let item = self
            .menu
            .as_ref()
            .map_or(Some(0), |menu| menu.selected().map(|(place, _)| place))?;
        Some(Answer {
            text: self.input.message().text(),
            item,
        })
    }

    /// The lines above the input, the input, and the list.
    pub(super) fn parts(
        &self,
        width: usize,
        room: usize,
    ) -> (Vec<String>, Frame, Option<Vec<String>>) {
        let style = Stream::Out.style();
        let styled = |text: &str, style: console::Style| {
            let lines = wrap(text, width - 2, "", "").into_iter();
            Vec::from_iter(lines.map(|line| style.apply_to(line).to_string()))
        };
        let mut above = Vec::from_iter(
            self.hints
                .iter()
                .flat_map(|hint| styled(hint, style.clone().dim())),
        );
        above.extend(styled(
            format!("{} {}", self.title, self.choices).trim_end(),
            style.bold(),
        ));
        let prompt = above
            .pop_if(|last| console::measure_text_width(last) + 2 < width)
            .unwrap_or_default()
            + " ";
        let input = self
            .input
            .frame(&prompt, width, self.is_hidden.then_some('•'));
        (
            above,
            input,
            self.menu.as_ref().map(|menu| menu.lines(width, room)),
        )
    }
}
