//! Distinguishes a subcommand from a goal that begins with the same word, and flags from goal text.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, ValueEnum};

use crate::config::Folders;
use crate::frontends::args::Flags;
use crate::plugin::{Installed, Kind, is_built_in_name};

/// The flags that are worth listing in each subcommand's help. All global ones are accepted.
const FLAGS_OF: &[(&str, &[&str])] = &[
    (
        "apply",
        &[
            "yes",
            "no_sandbox",
            "trust",
            "json",
            "ci",
            "save_run",
            "commit",
            "branch",
        ],
    ),
    ("chat", CONVERSATION_FLAGS),
    ("acp", CONVERSATION_FLAGS),
    ("undo", &["yes", "json"]),
    ("redo", &["yes", "json"]),
    ("trust", &["yes"]),
    ("add", &["yes"]),
    ("context", &["files", "json"]),
    ("explain", &["mode", "json"]),
    ("test", &["provider", "model"]),
    ("login", &["model"]),
    ("models", &["provider", "model", "json"]),
    ("mcp add", &[]),
    ("mcp login", &["trust"]),
    ("history", &["json"]),
    ("detect", &["json"]),
    ("list", &["json"]),
    ("init", &["json"]),
    ("doctor", &["json"]),
    ("where", &["json"]),
];

const CONVERSATION_FLAGS: &[&str] = &[
    "mode",
    "yes",
    "provider",
    "model",
    "effort",
    "planner",
    "max_steps",
    "max_cost",
    "trust",
    "allowed_hosts",
];

/// Names that people give the subcommands of `plugin` by mistake.
const PLUGIN_SYNONYMS: &[(&str, &[&str])] = &[
    ("add", &["install", "get", "pull"]),
    ("remove", &["uninstall", "delete", "rm"]),
    ("update", &["upgrade", "refresh"]),
    ("push", &["publish"]),
    ("list", &["show", "info", "ls"]),
];

/// Parses the arguments, which do not include the program's name.
pub fn parse(words: Vec<OsString>) -> Result<Flags, clap::Error> {
    let command = Flags::command();
    let (place, rest) = words.split_at(leading_cwd(&words));
    let first = rest
        .first()
        .and_then(|word| word.to_str())
        .unwrap_or_default();
    if command.find_subcommand(first).is_some() {
        match parse_with(
            documented_command(),
            [&rest[..1], place, &rest[1..]].concat(),
        ) {
            Err(error) if reads_as_goal(&error, rest) => {}
            Ok(flags) if !flags.goal.is_empty() => {}
            parsed => return parsed,
        }
    }
    let (flags, goal) = separate(&command, &words);
    let is_marked = words.iter().any(|word| word == "--");
    let opens_line = goal.first().is_some_and(|word| word == first);
    if let Some(hint) = mistyped_command_hint(&command, &goal).filter(|_| opens_line && !is_marked)
    {
        return Err(clap::Error::raw(ErrorKind::InvalidSubcommand, hint));
    }
    if let Some(hint) = wrong_flag_hint(&flags, &goal).filter(|_| !is_marked) {
        return Err(clap::Error::raw(ErrorKind::UnknownArgument, hint));
    }
    let similar_subcommand = goal.first().and_then(|word| command.find_subcommand(word));
    let similar_subcommand = similar_subcommand.map(|command| command.get_name().to_owned());
    // No subcommand can follow `--`, and clap would copy every global flag into each.
    let command = command.mut_args(|arg| arg.global(false));
    let parsed = parse_with(command, [flags, vec!["--".into()], goal].concat())?;
    Ok(Flags {
        similar_subcommand: similar_subcommand.filter(|_| !is_marked),
        ..parsed
    })
}

/// How many of the first words are a `--cwd` with its value.
fn leading_cwd(words: &[OsString]) -> usize {
    match words {
        [flag, _, ..] if flag == "--cwd" => 2,
        [flag, ..] if flag.as_encoded_bytes().starts_with(b"--cwd=") => 1,
        _ => 0,
    }
}

/// The hint for words that were more likely meant as a command than as a goal.
fn mistyped_command_hint(command: &clap::Command, goal: &[OsString]) -> Option<String> {
    let words: Vec<_> = goal
        .iter()
        .map(|word| word.to_str())
        .collect::<Option<_>>()?;
    let (wrong, meant) = match words[..] {
        [word] => (word.to_owned(), near_miss(command, word)?.to_owned()),
        ["plugin", verb, name] if names_plugin(name) => {
            let meant = plugin_verb(command.find_subcommand("plugin")?, verb)?;
            let name = if meant == "list" { "" } else { name };
            let line = format!("plugin {meant} {name}");
            (format!("plugin {verb}"), line.trim_end().to_owned())
        }
        _ => return None,
    };
    Some(format!(
        "\"{wrong}\" is not a command. Did you mean `brass-agent {meant}`?\n\
         To run it as a goal: brass-agent -- {}\n",
        words.join(" ")
    ))
}

/// The hint for a flag that other agents have. Within a goal, a word such as `-x` is only text.
fn wrong_flag_hint(flags: &[OsString], goal: &[OsString]) -> Option<String> {
    let is_resume =
        |word: &OsString| word == "--resume" || word.as_encoded_bytes().starts_with(b"--resume=");
    if flags.iter().any(is_resume) {
        return Some("--resume belongs to the chat: brass-agent chat --resume\n".to_owned());
    }
    let word = goal.first()?.to_str()?;
    let letters = word.strip_prefix('-')?;
    let meant = match letters {
        "c" => " --continue goes on with the last conversation.",
        "r" => " `brass-agent chat --resume` lists the conversations.",
        "p" => " A goal needs no flag: brass-agent \"GOAL\".",
        "m" => " --model chooses the model.",
        _ => "",
    };
    (!letters.is_empty() && letters.bytes().all(|byte| byte.is_ascii_alphabetic())).then(|| {
        format!("there is no flag {word}.{meant} To begin a goal with it, put -- before it.\n")
    })
}

fn names_plugin(word: &str) -> bool {
    let installed = Folders::locate().map(|folders| Installed::new(&folders));
    let is_known = |&kind: &Kind| {
        is_built_in_name(kind, word) || installed.as_ref().is_ok_and(|all| all.has(kind, word))
    };
    word.ends_with(".wasm") || word.contains("://") || Kind::value_variants().iter().any(is_known)
}

fn plugin_verb<'a>(plugin: &'a clap::Command, word: &str) -> Option<&'a str> {
    let synonym = PLUGIN_SYNONYMS
        .iter()
        .find(|(_, others)| others.contains(&word));
    let word = synonym.map_or(word, |(name, _)| name);
    let names = plugin.get_subcommands().map(clap::Command::get_name);
    names.min_by_key(|name| strsim::damerau_levenshtein(word, name))
}

/// The command with each subcommand's help cut down to the flags that matter to it.
pub fn documented_command() -> clap::Command {
    fn trim(command: clap::Command, parent: &str) -> clap::Command {
        let own = command.get_name().to_owned();
        let shown = [&format!("{parent} {own}"), &own]
            .into_iter()
            .find_map(|wanted| FLAGS_OF.iter().find(|(name, _)| name == wanted))
            .map_or(&[][..], |(_, flags)| flags);
        let in_worktree =
            ["apply", "chat", "undo", "redo", "history"].contains(&command.get_name());
        let is_noise = |arg: &clap::Arg| {
            let id = arg.get_id().as_str();
            let is_place = id == "cwd" || (id == "worktree" && in_worktree);
            arg.is_global_set() && !is_place && !shown.contains(&id)
        };
        command
            .mut_args(|arg| {
                if is_noise(&arg) {
                    arg.hide(true)
                } else {
                    arg.help_heading(None)
                }
            })
            .mut_subcommands(|inner| trim(inner, &own))
    }
    let mut command = Flags::command();
    command.build();
    command.mut_subcommands(|inner| trim(inner, ""))
}

fn parse_with(command: clap::Command, words: Vec<OsString>) -> Result<Flags, clap::Error> {
    Flags::from_arg_matches(
        &command.try_get_matches_from(["brass-agent".into()].into_iter().chain(words))?,
    )
}

/// A missing argument, a wrong flag or a wrong choice suggests a mistyped command. An extra word
/// suggests a goal.
fn reads_as_goal(error: &clap::Error, words: &[OsString]) -> bool {
    let is_choice =
        words.len() <= 2 || words[0] == "plugin" || words[1].as_encoded_bytes().starts_with(b"-");
    match error.kind() {
        // A mistyped `mcp add` may hold a token, which must not go to a model.
        _ if words[0] == "mcp" => false,
        ErrorKind::UnknownArgument => !error
            .get(ContextKind::InvalidArg)
            .is_some_and(|word| word.to_string().starts_with('-')),
        ErrorKind::TooManyValues => true,
        ErrorKind::InvalidSubcommand => words.len() > 2,
        ErrorKind::InvalidValue => !is_choice,
        _ => false,
    }
}

/// Flags may stand anywhere among the goal's words, and an unknown `-x` is goal text.
fn separate(command: &clap::Command, words: &[OsString]) -> (Vec<OsString>, Vec<OsString>) {
    let takes_value = |name: &str| {
        let is_named = |arg: &&clap::Arg| {
            arg.get_long() == Some(name)
                || arg
                    .get_all_aliases()
                    .is_some_and(|aliases| aliases.contains(&name))
        };
        command
            .get_arguments()
            .find(is_named)
            .is_some_and(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set())
    };
    let (mut flags, mut goal) = (Vec::new(), Vec::new());
    let mut rest = words.iter().cloned();
    while let Some(mut word) = rest.next() {
        let text = word.to_string_lossy().into_owned();
        let name = text
            .strip_prefix("--")
            .map(|flag| flag.split('=').next().unwrap_or(flag));
        match name {
            _ if text == "--" => goal.extend(&mut rest),
            Some(name) if !name.contains(char::is_whitespace) => {
                if !text.contains('=')
                    && takes_value(name)
                    && let Some(value) = rest
                        .clone()
                        .next()
                        .filter(|value| !value.as_encoded_bytes().starts_with(b"--"))
                {
                    rest.next();
                    word.extend(["=".into(), value]);
                }
                flags.push(word);
                // These flags set the mode at their position, so that the last mode flag wins.
                if matches!(name, "apply-patch-file" | "rollback-patch-file") {
                    flags.push("--apply".into());
                }
            }
            _ if ["-y", "-h", "-V"].contains(&text.as_str()) => flags.push(word),
            _ => goal.push(word),
        }
    }
    (flags, goal)
}

fn near_miss<'a>(command: &'a clap::Command, word: &str) -> Option<&'a str> {
    let names = command
        .get_subcommands()
        .map(clap::Command::get_name)
        .chain(["--help", "--version"]);
    let distance = |name: &str| {
        strsim::damerau_levenshtein(&word.to_lowercase(), name.trim_start_matches('-'))
    };
    names
        // The word may be a whole quoted goal, whose edit distance would be slow to compute.
        .filter(|name| word.chars().count() <= name.len() + 2)
        .filter(|name| *name != word && distance(name) <= if name.len() > 6 { 2 } else { 1 })
        .min_by_key(|name| distance(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<Flags, clap::Error> {
        parse(
            shlex::split(line)
                .unwrap()
                .into_iter()
                .map(OsString::from)
                .collect(),
        )
    }

    #[test]
    fn words_that_are_no_subcommand_are_a_goal() {
        for (line, goal) in [
            ("undo the last rename --json", "undo the last rename"),
            ("--json undo", "undo"),
            ("explain this function", "explain this function"),
            ("apply the inferred patch", "apply the inferred patch"),
            ("completions are broken here", "completions are broken here"),
            ("plugin loading is slow", "plugin loading is slow"),
            ("make -v work --model m -y", "make -v work"),
            (
                "'--force is ignored' -- --json",
                "--force is ignored --json",
            ),
            ("lint", "lint"),
            ("-- udno", "udno"),
        ] {
            let flags = parsed(line).unwrap();
            assert_eq!(
                (flags.command.is_none(), flags.goal.join(" ").as_str()),
                (true, goal)
            );
        }
    }

    #[test]
    fn a_mistyped_command_gets_a_hint_instead_of_a_run() {
        for (line, hint) in [
            ("udno", "brass-agent undo"),
            ("help", "--help"),
            ("context -q goal", "-q"),
            ("plugin add", "<SOURCE>"),
            ("completions zhs", "zsh"),
            ("--aply x", "--apply"),
            ("--cwd x udno", "brass-agent undo"),
            ("plugin uninstall node", "brass-agent plugin remove node"),
            (
                "--cwd x plugin ad my.wasm -y",
                "brass-agent plugin add my.wasm",
            ),
        ] {
            let error = parsed(line).err().unwrap().to_string();
            assert!(error.contains(hint), "{line}: {error}");
        }
    }

    #[test]
    fn a_command_may_follow_cwd_and_no_other_flag() {
        for line in [
            "--cwd x undo -y",
            "--cwd=x plugin list",
            "--cwd x explain -- ls",
        ] {
            let flags = parsed(line).unwrap();
            assert_eq!(
                (flags.command.is_some(), flags.place.cwd),
                (true, Some("x".into()))
            );
        }
        for (line, similar_subcommand) in [
            ("--cwd x --json undo", Some("undo")),
            ("--json --cwd x undo", Some("undo")),
            ("--cwd x undo the rename", Some("undo")),
            ("--cwd x -- undo", None),
            ("--cwd x undone work", None),
        ] {
            let flags = parsed(line).unwrap();
            assert_eq!(
                (flags.command.is_none(), flags.similar_subcommand.as_deref()),
                (true, similar_subcommand)
            );
        }
    }

    #[test]
    fn the_last_of_conflicting_flags_wins() {
        let flags = parsed(
            "--yes --no-input --json --events-json --apply --mode=read-only --model a --model b x",
        )
        .unwrap();
        assert_eq!(
            (flags.approval.yes, flags.output.json, flags.task.apply),
            (false, false, false)
        );
        assert_eq!(flags.model.model.as_deref(), Some("b"));
        assert!(
            parsed("--mode propose --apply-patch-file f")
                .unwrap()
                .task
                .apply
        );
        assert!(parsed("undo --no-input -y").unwrap().approval.yes);
    }
}
