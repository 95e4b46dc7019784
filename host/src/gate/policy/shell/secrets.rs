//! What a model's shell text may do with secrets: it names no secret file, and sends a masked value
//! only to this machine.

use super::operands::Operands;
use super::script::{Script, SimpleCommand};
use crate::base::hosts::Destination;
use crate::effects::tree::files::Files;
use crate::redact::{Redactor, logins, masks};

/// These print their arguments, or look only at a file's name.
const NOT_READING: [&str; 7] = [
    "echo",
    "printf",
    "ls",
    "test",
    "[",
    "git check-ignore",
    "git commit",
];
const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// The first secret file that exists and that the script names.
pub(super) fn named_file(script: &Script, files: &Files) -> Option<String> {
    let mut operands = Operands::new(files);
    for command in &script.commands {
        let argv = operands.expand(command).unwrap_or_else(|_| command.argv());
        if argv.first().is_some_and(|name| name == "cd") {
            let _ = operands.enter(&argv);
        }
        let starts_with = |name: &&str| {
            name.split(' ')
                .eq(argv.iter().take(name.split(' ').count()))
        };
        // A glob that happens to match one is like a search of the folder, whose output is masked.
        let is_narrow = |word: &&String| {
            !command.0.iter().any(|it| it.is_glob && it.text == "*")
                || command.argv().contains(word)
        };
        let words = argv
            .iter()
            .skip(1)
            .filter(|word| !word.starts_with("--exclude") && !NOT_READING.iter().any(starts_with));
        // `--env-file=.env`, `@.env`, `HEAD:.env` and `open('.env')` name it too.
        let mut paths = words
            .filter(is_narrow)
            .flat_map(|word| word.split(['=', '@', ':', '\'', '"']));
        if let Some(path) = paths.find(|path| operands.is_secret_file(path)) {
            return Some(path.to_owned());
        }
    }
    script
        .redirected
        .iter()
        .find(|path| operands.is_secret_file(path))
        .cloned()
}

/// Fails if the text has a mask whose value it may not get.
pub fn check_masks(text: &str, redactor: &Redactor) -> Result<(), &'static str> {
    if masks(text).next().is_none() || redactor.unmask(text) == text {
        return Ok(());
    }
    let is_plain = |value: &str| {
        value
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || b"_-.+/=:@%,".contains(&it))
    };
    if !masks(text).all(|mask| is_plain(&redactor.unmask(&format!("[{mask}]")))) {
        return Err(
            "the masked value has characters that a shell would interpret. Have a program read it from its file.",
        );
    }
    let goes_to_loopback = |command: &SimpleCommand| {
        let words = redactor.unmask(&command.argv().join(" "));
        let is_here =
            |url: url::Url| Destination::of_url(&url).is_some_and(|it| it.is_this_machine());
        LOOPBACK_NAMES.iter().any(|name| words.contains(name))
            && logins::urls_in(&words).all(is_here)
    };
    let count = |command: &SimpleCommand| {
        command
            .0
            .iter()
            .map(|word| masks(&word.text).count())
            .sum::<usize>()
    };
    let script = Script::read(text);
    let is_printer =
        |command: &&SimpleCommand| ["echo", "printf"].contains(&command.0[0].text.as_str());
    let sent = script
        .commands
        .iter()
        .filter(|it| !is_printer(it) && goes_to_loopback(it));
    if sent.map(count).sum::<usize>() < masks(text).count() {
        return Err(
            "a mask stands for its value only in a command that names a loopback address. Use an edit for that line.",
        );
    }
    Ok(())
}
