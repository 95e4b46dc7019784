//! The menu that `/` or `@` opens below the input.

use std::sync::mpsc::{self, Receiver};
use std::thread;

use ratatui_textarea::{Input as KeyPress, Key};
use strum::{EnumMessage, VariantArray};

use super::input::Input;
use super::menu::{Item, Menu};
use crate::config::Mode;
use crate::context::{self, Scope};
use crate::frontends::slash::Slash;
use crate::frontends::{mentions, view};
use crate::session::{OfferedCommand, Project};

pub struct Completion {
    scope: Scope,
    project: Project,
    /// The commands are looked for when they are first wanted.
    commands: Option<Menu>,
    /// The prompts of MCP servers.
    pub more_commands: Vec<OfferedCommand>,
    modes: Menu,
    /// The files are listed on another thread, when they are first wanted.
    files: Option<Menu>,
    listing: Option<Receiver<Menu>>,
    /// The kind of menu that is open, and the word that a choice replaces.
    open: Option<(Kind, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Commands,
    Modes,
    Files,
}

impl Completion {
    pub fn new(project: &Project) -> Self {
        let scope = Scope {
            globs: None,
            ..Scope::new(project.files.clone(), &project.settings.config.context)
        };
        let mode = |it: &Mode| Item::new(it.to_string(), view::meaning_of(*it));
        Self {
            scope,
            project: project.clone(),
            commands: None,
            more_commands: Vec::new(),
            modes: Menu::new(Mode::VARIANTS.iter().map(mode).collect()),
            files: None,
            listing: None,
            open: None,
        }
    }

    /// Opens, narrows or closes the menu after an edit.
    pub fn update(&mut self, input: &Input) {
        let (typed, whole) = (input.before_cursor(), input.message().shown);
        let is_command = typed.starts_with('/') && whole == typed.trim_end();
        self.open = match typed.split_once(' ') {
            None if is_command => Some((Kind::Commands, typed)),
            Some(("/mode", name)) if is_command && !name.is_empty() => {
                Some((Kind::Modes, name.to_owned()))
            }
            _ => mentions::being_typed(&typed)
                .map(|start| (Kind::Files, typed[start - 1..].to_owned())),
        };
        if matches!(self.open, Some((Kind::Files, _)))
            && self.files.is_none()
            && self.listing.is_none()
        {
            let ((sender, receiver), scope) = (mpsc::channel(), self.scope.clone());
            let _ = thread::Builder::new().spawn(move || sender.send(list_files(&scope)));
            self.listing = Some(receiver);
        }
    }

    pub fn close(&mut self) {
        self.open = None;
    }

    /// The files may have changed.
    pub fn forget_files(&mut self) {
        if self.open.is_none() {
            (self.files, self.listing, self.commands) = (None, None, None);
        }
    }

    pub fn is_listing(&self) -> bool {
        self.open.is_some() && self.listing.is_some()
    }

    /// The menu, unless it is closed or nothing matches.
    pub fn menu(&mut self) -> Option<&mut Menu> {
        if let Some(Ok(files)) = self.listing.as_ref().map(Receiver::try_recv) {
            (self.files, self.listing) = (Some(files), None);
        }
        let (kind, word) = self.open.as_ref()?;
        let menu = match kind {
            Kind::Commands => self
                .commands
                .get_or_insert_with(|| list_commands(&self.project, &self.more_commands)),
            Kind::Modes => &mut self.modes,
            Kind::Files => self.files.as_mut()?,
        };
        menu.filter(word.trim_start_matches('@'));
        menu.selected().is_some().then_some(menu)
    }

    /// Returns whether the key is used up. Enter on a command completes it, and is left to send it.
    pub fn press(&mut self, press: &KeyPress, input: &mut Input) -> bool {
        let Some(menu) = self.menu() else {
            return false;
        };
        let is_enter = press.key == Key::Enter && !press.shift && !press.alt;
        if !is_enter && (press.key != Key::Tab || press.shift) {
            let is_used = menu.navigate(press);
            return is_used || self.open.take_if(|_| press.key == Key::Esc).is_some();
        }
        let name = menu
            .selected()
            .map(|(_, item)| item.name.clone())
            .unwrap_or_default();
        let Some((kind, word)) = self.open.take() else {
            return false;
        };
        let chosen = if kind == Kind::Files {
            mentions::written(&name)
        } else {
            name + " "
        };
        input.replace(&word, &chosen);
        !is_enter || (kind == Kind::Files && chosen.trim_end() != word)
    }
}

fn list_commands(project: &Project, more: &[OfferedCommand]) -> Menu {
    let own = Slash::VARIANTS
        .iter()
        .map(|it| Item::new(it.to_string(), it.get_documentation().unwrap_or_default()));
    let (custom, _) = project.custom_commands(Slash::is_name);
    let item = |it: &OfferedCommand| {
        Item::new(
            format!("/{}", it.name),
            format!("{} {}", it.argument_hint, it.description).trim(),
        )
    };
    Menu::new(own.chain(custom.iter().chain(more).map(item)).collect())
}

fn list_files(scope: &Scope) -> Menu {
    let mut paths = context::paths(scope, "**", usize::MAX).unwrap_or_default();
    paths.retain(|path| !path.contains(char::is_control));
    paths.sort_by_key(|path| (path.starts_with('.'), path.matches('/').count()));
    Menu::new(paths.into_iter().map(|path| Item::new(path, "")).collect())
}
