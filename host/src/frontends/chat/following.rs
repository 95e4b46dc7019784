//! Follows a request to its end, and listens to the person meanwhile.

use std::time::{Duration, Instant};

use super::input::Message;
use super::progress::Progress;
use super::screen::{Dialog, Request, Waiting};
use super::{Chat, is_command};
use crate::config::Approval;
use crate::frontends::slash::Slash;
use crate::frontends::view::{self, question, undo};
use crate::gate::{Action, Choice, EventKind, Question};
use crate::session::{Declined, Running, UndoPreview, Update};

/// Neither a key nor an update waits longer than this for the other.
const TIME_SLICE: Duration = Duration::from_millis(4);

impl Chat<'_> {
    pub(super) fn follow<T>(&mut self, running: Running<T>, progress: &mut Progress) -> T {
        let result = 'following: loop {
            let (began, mut wait) = (Instant::now(), Duration::ZERO);
            while began.elapsed() < TIME_SLICE {
                match running.next(Duration::ZERO) {
                    None => {
                        wait = TIME_SLICE;
                        break;
                    }
                    Some(Update::Finished(result)) => break 'following result,
                    Some(Update::Event(event)) => {
                        if matches!(&event.kind, EventKind::Started(step) if matches!(step.action, Action::Complete { .. }))
                        {
                            self.show_read_messages(self.session.unread_messages());
                        }
                        progress.take_in(event.kind, &mut self.screen);
                    }
                    Some(Update::Question(asked, answer)) => {
                        drop(answer.send(self.ask(&asked, progress)))
                    }
                    Some(Update::ConfirmUndo(preview, answer)) => {
                        drop(answer.send(self.confirm_undo(&preview)))
                    }
                }
            }
            self.listen_meanwhile(progress, wait);
        };
        self.screen.activity = None;
        self.take_messages_out_of_turn();
        result
    }

    /// Returns whether the person asked for something.
    fn listen_meanwhile(&mut self, progress: &mut Progress, wait: Duration) -> bool {
        progress.is_stopping = self.cancel.is_set();
        self.screen.activity = Some(progress.live_lines());
        self.screen.status.jobs = self.session.running_jobs().len();
        let Some(request) = self.screen.next(Some(wait)) else {
            return false;
        };
        match request {
            Request::Send(message) => self.send_meanwhile(message, progress),
            Request::Interrupt => self.interrupt(),
            Request::TakeBack => self.take_back(),
            Request::NextMode => self.next_mode(),
            Request::Leave if self.is_leaving => std::thread::sleep(wait),
            Request::Leave => self.is_leaving = true,
            Request::Answer(_) => {}
        }
        true
    }

    /// A message joins the running turn. A command waits for its end, unless it only looks at things.
    fn send_meanwhile(&mut self, message: Message, progress: &mut Progress) {
        self.remember(&message);
        if let Some(Ok((Slash::Jobs | Slash::Help, _))) = Slash::parse(&message.shown) {
            progress.follow_text();
            return self.act(message);
        }
        let is_behind_command = self.screen.waiting.iter().any(|it| !it.is_in_turn);
        let is_in_turn = self.is_in_turn
            && !is_command(&message)
            && !self.is_custom_command(&message)
            && !is_behind_command
            && !self.cancel.is_set();
        if is_in_turn {
            match self.prompt_for(&message) {
                Ok(prompt) => self.session.add_message(prompt.goal, prompt.extras),
                Err(error) => {
                    self.screen.input.put_back(message);
                    return self.report(&error);
                }
            }
        }
        self.screen.waiting.push_back(Waiting {
            message,
            is_in_turn,
        });
    }

    /// What was waiting was written for a turn that would go on, so it goes back into the input.
    fn interrupt(&mut self) {
        if !self.cancel.is_set() {
            self.take_back();
        }
        self.cancel.set();
    }

    fn take_back(&mut self) {
        self.take_messages_out_of_turn();
        while let Some(waiting) = self.screen.waiting.pop_back() {
            self.screen.input.put_back(waiting.message);
        }
    }

    fn take_messages_out_of_turn(&mut self) {
        self.show_read_messages(self.session.take_back_messages().len());
        self.screen
            .waiting
            .iter_mut()
            .for_each(|it| it.is_in_turn = false);
    }

    fn show_read_messages(&mut self, unread: usize) {
        let added = self
            .screen
            .waiting
            .iter()
            .filter(|it| it.is_in_turn)
            .count();
        for _ in unread..added {
            if let Some(read) = self.screen.waiting.pop_front() {
                self.screen.show_sent(&read.message.shown);
            }
        }
    }

    fn ask(&mut self, asked: &Question, progress: &mut Progress) -> Choice {
        while !self.cancel.is_set() {
            let wait = if self.screen.is_ready_for_question() {
                Duration::ZERO
            } else {
                TIME_SLICE
            };
            if !self.listen_meanwhile(progress, wait) && self.screen.is_ready_for_question()
                || self.is_leaving
            {
                break;
            }
        }
        if self.cancel.is_set() {
            return Choice::Reject(None);
        }
        let words = question::present(asked);
        (progress.presented, self.screen.activity) = (Some(asked.step.id), None);
        progress.follow_text();
        self.screen.ring();
        let Some(answer) = self.screen.ask(Dialog::question(
            &words,
            question::choices(asked),
            question::hints(asked),
        )) else {
            self.interrupt();
            return Choice::Reject(None);
        };
        let choice = question::choice(asked, &answer.text);
        if let Choice::Reject(Some(words)) = &choice {
            self.screen.show_sent(words);
        }
        choice
    }

    fn confirm_undo(&mut self, preview: &UndoPreview) -> anyhow::Result<()> {
        view::say("");
        undo::print(&undo::describe_preview(preview));
        self.screen.activity = None;
        let is_allowed = self.cli.approval_flag() == Some(Approval::Approve)
            || (preview.files.is_empty() && !preview.moves_git)
            || self.screen.confirm(undo::question(preview.direction));
        is_allowed.then_some(()).ok_or(Declined.into())
    }
}
