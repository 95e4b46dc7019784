//! Reads shell text into its simple commands, and notes what else in it can have an effect.

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, IoFileRedirectTarget,
    IoRedirect, SeparatorOperator,
};
use brush_parser::word::{self, WordPiece, WordPieceWithSource};

use super::parsing::{TOO_DEEP, bash, parse, posix, unparsable};

/// The limit on nested shells and substitutions.
const MAX_DEPTH: usize = 8;

const SHELLS: &[&str] = &["sh", "bash", "dash", "ash", "ksh", "zsh"];
/// Programs that run the command in their arguments.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "busybox", "builtin", "command", "doas", "env", "exec", "find", "flock", "ionice", "nice",
    "nohup", "setsid", "stdbuf", "sudo", "time", "timeout", "watch", "xargs",
];
/// The last position among a wrapper's arguments at which its command may start.
const MAX_WRAPPER_WORDS: usize = 32;
/// These variables change what a command prints, and not which program runs.
#[rustfmt::skip]
const HARMLESS_VARIABLES: &[&str] = &[
    "CI", "DEBUG", "FORCE_COLOR", "LANG", "LC_ALL", "NODE_ENV", "NO_COLOR", "RUST_BACKTRACE",
    "RUST_LOG", "TZ",
];

#[derive(Default)]
pub struct Script {
    /// The commands at any depth: in chains, substitutions, loops, and the text given to another
    /// shell.
    pub commands: Vec<SimpleCommand>,
    /// The first construct that can have an effect although it is not a simple command.
    pub hazard: Option<&'static str>,
    /// The reason why some text could not be parsed, in which case `commands` may be incomplete.
    pub unread: Option<String>,
    /// The files that input comes from or output goes to.
    pub redirected: Vec<String>,
    pub has_background_job: bool,
    depth: usize,
}

/// A program and its arguments.
pub struct SimpleCommand(pub Vec<Word>);

/// A word without its quotes. Expansions in it are kept as written.
#[derive(Default)]
pub struct Word {
    pub text: String,
    pub is_glob: bool,
}

impl SimpleCommand {
    pub fn argv(&self) -> Vec<String> {
        self.0.iter().map(|word| word.text.clone()).collect()
    }

    /// The forms that a deny rule is tried on: the command and each command that it may wrap, with
    /// and without the program's folder.
    pub fn readings(&self) -> Vec<Vec<String>> {
        let argv = self.argv();
        let starts = match argv.first().map(|program| base_name(program)) {
            Some(name) if WRAPPERS.contains(&name) => argv.len().min(MAX_WRAPPER_WORDS),
            Some(_) => 1,
            None => 0,
        };
        let both = |start: usize| {
            let mut bare = argv[start..].to_vec();
            bare[0] = base_name(&argv[start]).to_owned();
            [argv[start..].to_vec(), bare]
        };
        let mut readings: Vec<_> = (0..starts).flat_map(both).collect();
        readings.dedup();
        readings
    }
}

impl std::fmt::Display for SimpleCommand {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        const SHOWN_BYTES: usize = 120;
        let text = self.argv().join(" ");
        match text.floor_char_boundary(SHOWN_BYTES) {
            end if end < text.len() => write!(formatter, "{}…", &text[..end]),
            _ => formatter.write_str(&text),
        }
    }
}

impl Script {
    pub fn read(text: &str) -> Self {
        let mut script = Self::default();
        script.text(text);
        script
    }

    fn text(&mut self, text: &str) {
        if self.depth == MAX_DEPTH {
            self.unread = Some(TOO_DEEP.to_owned());
            return;
        }
        // No rule allows what only bash reads, but a deny rule must see into it.
        let parsed = parse(text, &posix()).or_else(|error| {
            self.note("syntax that is not POSIX");
            parse(text, &bash()).map_err(|_| error)
        });
        self.depth += 1;
        match parsed {
            Ok(program) => program
                .complete_commands
                .iter()
                .for_each(|it| self.list(it)),
            Err(why) => self.unread = Some(why),
        }
        self.depth -= 1;
    }

    fn note(&mut self, hazard: &'static str) {
        self.hazard.get_or_insert(hazard);
    }

    fn list(&mut self, list: &CompoundList) {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            if matches!(separator, SeparatorOperator::Async) {
                self.note("a background job");
                self.has_background_job = true;
            }
            for (_, pipeline) in chain {
                pipeline.seq.iter().for_each(|it| self.command(it));
            }
        }
    }

    fn command(&mut self, command: &ast::Command) {
        match command {
            ast::Command::Simple(simple) => self.simple(simple),
            ast::Command::Compound(compound, redirects) => self.compound(compound, redirects),
            ast::Command::Function(function) => {
                self.note("a function");
                self.compound(&function.body.0, &function.body.1);
            }
            ast::Command::ExtendedTest(test, _) => {
                self.note("syntax that is not POSIX");
                self.expansions_in(&test.expr.to_string());
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand, redirects: &Option<ast::RedirectList>) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(group) => self.list(&group.list),
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition);
                self.list(&clause.then);
                for branch in clause.elses.iter().flatten() {
                    branch.condition.iter().for_each(|it| self.list(it));
                    self.list(&branch.body);
                }
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value);
                for case in &clause.cases {
                    case.patterns.iter().for_each(|it| drop(self.word(it)));
                    case.cmd.iter().for_each(|it| self.list(it));
                }
            }
            CompoundCommand::ForClause(clause) => {
                self.note("a loop");
                clause
                    .values
                    .iter()
                    .flatten()
                    .for_each(|it| drop(self.word(it)));
                self.list(&clause.body.list);
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.note("a loop");
                self.list(&clause.0);
                self.list(&clause.1.list);
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                self.note("a loop");
                self.list(&clause.body.list);
            }
            // To `sh`, this is two subshells.
            CompoundCommand::Arithmetic(command) => {
                self.note("arithmetic");
                self.text(&command.expr.value);
            }
            CompoundCommand::Coprocess(command) => {
                self.note("a background job");
                self.command(&command.body);
            }
        }
        let redirects = redirects.iter().flat_map(|list| &list.0);
        redirects.for_each(|it| drop(self.redirect(it)));
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) {
        let (mut words, mut inputs) = (Vec::new(), Vec::new());
        let name = simple.word_or_name.clone().map(Item::Word);
        let prefix = simple.prefix.iter().flat_map(|it| &it.0);
        let suffix = simple.suffix.iter().flat_map(|it| &it.0);
        for item in prefix.chain(&name).chain(suffix) {
            match item {
                Item::AssignmentWord(assignment, whole) if words.is_empty() => {
                    self.word(whole);
                    if !HARMLESS_VARIABLES.contains(&assignment.name.to_string().as_str()) {
                        self.note("an assignment to a variable");
                    }
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => words.push(self.word(word)),
                Item::IoRedirect(redirect) => inputs.extend(self.redirect(redirect)),
                Item::ProcessSubstitution(_, inner) => {
                    self.note("a substitution");
                    self.list(&inner.list);
                }
            }
        }
        if !words.is_empty() {
            let command = SimpleCommand(words);
            let inner = inner_scripts(&command, inputs);
            self.commands.push(command);
            inner.iter().for_each(|text| self.text(text));
        }
    }

    /// Returns the text that the redirection feeds to the command.
    fn redirect(&mut self, redirect: &IoRedirect) -> Option<String> {
        const TO_A_FILE: &str = "a redirection to or from a file";
        match redirect {
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => {}
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(target)) => {
                if !["1", "2"].contains(&self.word(target).text.as_str()) {
                    self.note(TO_A_FILE);
                }
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::Filename(target)) => {
                let file = self.word(target).text;
                if file != "/dev/null" {
                    self.redirected.push(file);
                    self.note(TO_A_FILE);
                }
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, inner)) => {
                self.note("a substitution");
                self.list(&inner.list);
            }
            // To `sh`, `&>` starts a background job.
            IoRedirect::OutputAndError(target, _) => {
                self.note("`&>`, which is not POSIX");
                self.word(target);
            }
            IoRedirect::HereString(_, text) => {
                self.note("a here-document");
                return Some(self.word(text).text);
            }
            IoRedirect::HereDocument(_, document) => {
                self.note("a here-document");
                if document.requires_expansion {
                    self.expansions_in(&document.doc.value);
                }
                return Some(document.doc.value.clone());
            }
        }
        None
    }

    fn word(&mut self, written: &ast::Word) -> Word {
        let mut word = Word::default();
        match word::parse(&written.value, &posix()) {
            Ok(pieces) => self.pieces(&written.value, &pieces, false, &mut word),
            Err(error) => self.unread = Some(unparsable(&error)),
        }
        word
    }

    /// Reads the expansions of text in which quotes are ordinary characters.
    fn expansions_in(&mut self, text: &str) {
        match word::parse_heredoc(text, &posix()) {
            Ok(pieces) => self.pieces(text, &pieces, true, &mut Word::default()),
            Err(error) => self.unread = Some(unparsable(&error)),
        }
    }

    fn pieces(
        &mut self,
        source: &str,
        pieces: &[WordPieceWithSource],
        is_quoted: bool,
        word: &mut Word,
    ) {
        const EXPANSION: &str = "a variable or another expansion";
        for WordPieceWithSource {
            piece,
            start_index,
            end_index,
        } in pieces
        {
            let written = source.get(*start_index..*end_index).unwrap_or_default();
            match piece {
                WordPiece::Text(text) if !is_quoted => {
                    // Brace lists expand where `sh` is bash.
                    let has_list =
                        text.contains('{') && (source.contains(',') || source.contains(".."));
                    if has_list || text.contains('$') || source.starts_with('~') {
                        self.note(EXPANSION);
                    }
                    word.is_glob |= text.contains(['*', '?', '[']);
                    word.text += text;
                }
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => word.text += text,
                WordPiece::EscapeSequence(text) => word.text += text.get(1..).unwrap_or_default(),
                WordPiece::DoubleQuotedSequence(inner) => self.pieces(source, inner, true, word),
                WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.note(EXPANSION);
                    self.pieces(source, inner, true, word);
                }
                WordPiece::AnsiCQuotedText(text) => {
                    self.note(EXPANSION);
                    word.text += text;
                }
                WordPiece::CommandSubstitution(inner)
                | WordPiece::BackquotedCommandSubstitution(inner) => {
                    self.note("a substitution");
                    self.text(inner);
                    word.text += written;
                }
                WordPiece::ParameterExpansion(_) if written == "$?" => word.text += "0",
                WordPiece::TildeExpansion(_)
                | WordPiece::ParameterExpansion(_)
                | WordPiece::ArithmeticExpression(_) => {
                    self.note(EXPANSION);
                    // `${name:-$(command)}` runs the command.
                    if let Some(inner) = written.get(2..).filter(|it| it.contains(['$', '`'])) {
                        self.expansions_in(inner);
                    }
                    word.text += written;
                }
            }
        }
    }
}

/// The shell text that a command hands to another shell.
fn inner_scripts(command: &SimpleCommand, inputs: Vec<String>) -> Vec<String> {
    let is_script_flag =
        |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    for argv in command.readings() {
        match argv[0].as_str() {
            "eval" => return vec![argv[1..].join(" ")],
            "trap" => return argv.into_iter().skip(1).take(1).collect(),
            name if SHELLS.contains(&name) => {
                let Some(flag) = argv.iter().position(is_script_flag) else {
                    return inputs;
                };
                let mut operands = argv.into_iter().skip(flag + 1);
                return Vec::from_iter(operands.find(|word| !word.starts_with('-')));
            }
            _ => {}
        }
    }
    Vec::new()
}

pub fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}
