//! Reads shell scripts, makefiles and programs just far enough to see which commands they give.
//! Nothing here decides what may run, and text that no shell would accept is read all the same.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::{Captures, Regex};

macro_rules! patterns {
    ($($name:ident = $text:expr;)*) => {$(
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($text).expect("the pattern is fixed"));
    )*};
}

patterns! {
    TOKEN = r#"#.*|[0-9]?>[>&]?\s*[^\s;&|()]+|[;&|()\n]|(?:"(?s:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|()<>"'\\])+"#;
    BRACKETED_VARIABLE = r"\$[({]([A-Za-z_]\w*)[)}]";
    SUBSTITUTION = r"\$\(([^()]*)\)|`([^`]*)`|\$\{[^}]*\}";
    VARIABLE = r"\$+([A-Za-z_]\w*)";
    ASSIGNMENT = r"^(?:export )?(\w+)\s*[:?+]*=\s*(.*)";
    RULE = r"^([^\s#][^:=]*)::?([^;]*);?(.*)";
    INCLUDE = r"(?m)^[-s]?(?:include|import) +(.*)";
    SPAWN = r"\b(spawn|exec|execFile|execa|fork|system|popen|Popen|run|call|check_call|check_output)(?:Sync)?\(([^)]*)";
    LITERAL = r#""([^"]*)"|'([^']*)'|`([^`]*)`|execPath|sys\.executable"#;
}

/// The simple commands of a shell text, as words without their quotes. A word that only running the
/// text would tell becomes `$_`.
pub fn commands(text: &str) -> Vec<Vec<String>> {
    let text = text.replace("\\\r\n", " ").replace("\\\n", " ");
    let mut text = BRACKETED_VARIABLE.replace_all(&text, "$$$1").into_owned();
    let mut inner = String::new();
    // This runs twice, for `$(cd $(dirname $0) && pwd)`.
    for _ in 0..2 {
        let lift = |found: &Captures| {
            let command = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
            inner.extend(["\n", command.trim_start_matches("shell ")]);
            "$_"
        };
        text = SUBSTITUTION.replace_all(&text, lift).into_owned();
    }
    let mut commands = vec![Vec::new()];
    for token in TOKEN.find_iter(&(text + &inner)).map(|it| it.as_str()) {
        let is_output = token.trim_start_matches(['1', '2']).starts_with('>');
        if token.starts_with([';', '&', '|', '(', ')', '\n']) {
            commands.push(Vec::new());
        } else if let Some(words) = commands.last_mut()
            && !token.starts_with('#')
            && !is_output
        {
            words.extend(shlex::split(token).unwrap_or_else(|| vec![token.to_owned()]));
        }
    }
    commands.retain(|words| !words.is_empty());
    commands
}

/// The command once for each value of its first known variable; `None` if it has no such variable.
pub fn expansions(
    words: &[String],
    variables: &HashMap<String, Vec<String>>,
) -> Option<Vec<Vec<String>>> {
    let (at, range, values) = words.iter().enumerate().find_map(|(at, word)| {
        (VARIABLE.captures_iter(word))
            .find_map(|found| Some((at, found.get_match().range(), variables.get(&found[1])?)))
    })?;
    let with = |value: &String| {
        let (mut word, mut words) = (words[at].clone(), words.to_vec());
        word.replace_range(range.clone(), value);
        words.splice(at..=at, word.split_whitespace().map(str::to_owned));
        words
    };
    Some(values.iter().map(with).collect())
}

/// The part of a path after its last variable. Returns `None` if that is empty, or the path is
/// absolute.
pub fn known_part(path: &str) -> Option<&str> {
    match path.rsplit_once('$') {
        Some((_, rest)) => rest.split_once('/').map(|(_, known)| known),
        None => Some(path).filter(|path| !path.starts_with('/')),
    }
}

/// A program's name without its folder, and without Python's version.
pub fn program_name(word: &str) -> &str {
    match word.rsplit('/').next().unwrap_or(word) {
        "$MAKE" => "make",
        "$SHELL" => "sh",
        name if name.trim_end_matches(|it: char| !it.is_alphabetic()) == "python" => "python",
        name => name,
    }
}

/// The value of each of `flags`, as in `--flag value` or `--flag=value`.
pub fn values<'a>(words: &'a [String], flags: &[&str]) -> Vec<&'a str> {
    let value = |(at, word): (usize, &'a String)| match word.split_once('=') {
        Some((flag, value)) => flags.contains(&flag).then_some(value),
        None => (words.get(at + 1).map(String::as_str)).filter(|_| flags.contains(&word.as_str())),
    };
    words.iter().enumerate().filter_map(value).collect()
}

/// The words that are neither flags nor the values of `flags`.
pub fn operands<'a>(words: &'a [String], flags: &[&str]) -> Vec<&'a str> {
    let is_value = |at: usize| at > 0 && flags.contains(&words[at - 1].as_str());
    let places = (0..words.len()).filter(|&at| !words[at].starts_with('-') && !is_value(at));
    places.map(|at| words[at].as_str()).collect()
}

pub fn is_shell(name: &str, text: &str) -> bool {
    match (text.strip_prefix("#!"), name.rsplit_once('.')) {
        (Some(rest), _) => rest.lines().next().is_some_and(|line| line.contains("sh")),
        (None, Some((_, ending))) => ending.ends_with("sh") || ending == "bats",
        (None, None) => true,
    }
}

/// The command lines that a program in another language spells out.
pub fn spawned(text: &str) -> Vec<String> {
    let line = |call: Captures| {
        let word = |found: Captures| {
            let literal = found.iter().skip(1).flatten().next();
            literal.map_or("$INTERPRETER", |it| it.as_str()).to_owned()
        };
        let words: Vec<_> = LITERAL.captures_iter(&call[2]).map(word).collect();
        let program = if &call[1] == "fork" { "node " } else { "" };
        program.to_owned() + &words.join(" ")
    };
    SPAWN.captures_iter(text).map(line).collect()
}

pub fn includes(makefile: &str) -> Vec<String> {
    let lines = INCLUDE.captures_iter(makefile);
    lines.flat_map(|line| commands(&line[1]).concat()).collect()
}

/// A makefile's or a justfile's variables, and the recipes that making `targets` may run.
pub fn recipes(makefile: &str, targets: &[&str]) -> (Vec<(String, String)>, String) {
    let text = makefile.replace("\\\r\n", " ").replace("\\\n", " ");
    let (mut variables, mut rules) = (Vec::new(), Vec::<[String; 3]>::new());
    for line in text.lines() {
        if let Some(found) = ASSIGNMENT.captures(line) {
            let value = commands(&found[2]).concat().join(" ");
            variables.push((found[1].to_owned(), value));
        } else if let Some(found) = RULE.captures(line) {
            rules.push([1, 2, 3].map(|group| found[group].to_owned()));
        } else if let Some([_, _, recipe]) = rules.last_mut()
            && line.starts_with([' ', '\t'])
        {
            recipe.extend(["\n", line.trim_start_matches([' ', '\t', '@', '-', '+'])]);
        }
    }
    rules.retain(|[names, ..]| !names.starts_with('.'));
    let first = rules.first().map(|[names, ..]| names.as_str());
    let mut wanted = BTreeSet::from_iter(targets.iter().copied());
    wanted.extend((first.filter(|_| targets.is_empty())).and_then(|it| it.split(' ').next()));
    let (mut left, mut recipes) = (Vec::from_iter(&rules), String::new());
    // A rule whose name is a pattern or a variable may be any target's, and so may any rule be
    // the one that such a prerequisite stands for.
    while let Some(at) = left.iter().position(|[names, ..]| {
        names.contains(['%', '$'])
            || wanted.iter().any(|name| name.contains('$'))
            || names.split_whitespace().any(|name| wanted.contains(name))
    }) {
        let [_, prerequisites, recipe] = left.remove(at);
        wanted.extend(prerequisites.split_whitespace());
        let first = prerequisites.split_whitespace().next().unwrap_or_default();
        recipes.extend([&recipe.replace("$<", first), "\n"]);
    }
    (variables, recipes)
}
