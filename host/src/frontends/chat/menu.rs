//! A list to choose from, which typing narrows.

use std::cmp::Reverse;

use console::measure_text_width;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui_textarea::{Input as KeyPress, Key};

use crate::base::escapes::strip_escapes;
use crate::frontends::view::stream::Stream;

const SHOWN_ITEMS: usize = 8;

#[derive(Default)]
pub struct Menu {
    items: Vec<Item>,
    query: String,
    /// The items that match the query, the best first.
    matches: Vec<usize>,
    selected: usize,
}

pub struct Item {
    /// What the query is matched against.
    pub name: String,
    pub note: String,
}

impl Item {
    pub fn new(name: impl Into<String>, note: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            note: note.into(),
        }
    }
}

impl Menu {
    pub fn new(items: Vec<Item>) -> Self {
        Self {
            matches: (0..items.len()).collect(),
            items,
            ..Self::default()
        }
    }

    pub fn filter(&mut self, query: &str) {
        if query == self.query {
            return;
        }
        // A longer query can only match fewer.
        if !query.starts_with(&self.query) {
            self.matches = (0..self.items.len()).collect();
        }
        let pattern = Pattern::new(
            query,
            CaseMatching::Ignore,
            Normalization::Smart,
            AtomKind::Fuzzy,
        );
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
        let rank = |&index: &usize| {
            let name = &self.items[index].name;
            let score = pattern.score(Utf32Str::new(name, &mut buffer), &mut matcher)?;
            Some((
                Reverse(score),
                if query.is_empty() { 0 } else { name.len() },
                index,
            ))
        };
        let mut ranked = Vec::from_iter(self.matches.iter().filter_map(rank));
        ranked.sort_unstable();
        self.matches = ranked.into_iter().map(|(.., index)| index).collect();
        (self.query, self.selected) = (query.to_owned(), 0);
    }

    /// The selected item, and its place among all.
    pub fn selected(&self) -> Option<(usize, &Item)> {
        self.matches
            .get(self.selected)
            .map(|&index| (index, &self.items[index]))
    }

    /// Returns false for a key that does not move the selection.
    pub fn navigate(&mut self, press: &KeyPress) -> bool {
        let count = self.matches.len().max(1);
        let step = match (press.key, press.ctrl) {
            (Key::Down, _) | (Key::Char('n'), true) => 1,
            (Key::Up, _) | (Key::Char('p'), true) => count - 1,
            _ => return false,
        };
        self.selected = (self.selected + step) % count;
        true
    }

    /// At most `room` lines, among them the selected one.
    pub fn lines(&self, width: usize, room: usize) -> Vec<String> {
        let room = room.clamp(1, SHOWN_ITEMS);
        let shown = self
            .matches
            .iter()
            .enumerate()
            .skip((self.selected + 1).saturating_sub(room))
            .take(room);
        let shown = Vec::from_iter(
            shown.map(|(place, &index)| (place == self.selected, &self.items[index])),
        );
        let widest = |text: fn(&Item) -> &str| {
            shown
                .iter()
                .map(|(_, item)| measure_text_width(&one_line(text(item))))
                .max()
                .unwrap_or(0)
        };
        let for_names = widest(|item| &item.name)
            .min(width.saturating_sub(widest(|item| &item.note).min(width / 2) + 5));
        let line = |&(is_selected, item): &(bool, &Item)| {
            let (name, style) = (one_line(&item.name), Stream::Out.style());
            let name = if measure_text_width(&name) > for_names {
                console::truncate_str(&name, for_names, "…")
            } else {
                name.as_str().into()
            };
            let name = console::pad_str(&name, for_names, console::Alignment::Left, None);
            let (sign, chosen) = if is_selected {
                ('▸', style.clone().cyan().bold())
            } else {
                (' ', style.clone())
            };
            format!(
                "{}  {}",
                chosen.apply_to(format!("{sign} {name}")),
                style.dim().apply_to(one_line(&item.note))
            )
        };
        shown.iter().map(line).collect()
    }

    /// The whole list with numbers, for a terminal on which nothing can be selected.
    pub fn numbered(&self) -> String {
        let line = |(number, item): (usize, &Item)| {
            format!(
                "{number}. {}  {}\n",
                one_line(&item.name),
                one_line(&item.note)
            )
        };
        (1..).zip(&self.items).map(line).collect()
    }

    /// Selects by a number of [`Self::numbered`], or else as a query does.
    pub fn select_typed(&mut self, answer: &str) {
        match answer.trim().parse::<usize>() {
            Ok(number) => self.selected = number.wrapping_sub(1),
            Err(_) => self.filter(answer.trim()),
        }
    }
}

pub fn one_line(text: &str) -> String {
    strip_escapes(&text[..text.floor_char_boundary(2000)]).replace(['\n', '\t'], " ")
}
