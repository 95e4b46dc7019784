//! Commands that only read. Their options are listed, since many of them have one that writes a
//! file or runs a program, and GNU tools take any abbreviation of it.

use super::operands::Operands;
use crate::stacks;

struct ReadOnlyProgram {
    name: &'static str,
    /// The letters of the short options, as `getopt` takes them: a colon marks one with a value.
    short: &'static str,
    /// The long options, separated by spaces. A value comes after `=`, and is never a file.
    long: &'static str,
    operands: OperandKind,
}

#[derive(Clone, Copy, PartialEq)]
enum OperandKind {
    Nothing,
    Text,
    Paths,
    /// One path, since a second would be the output file.
    OnePath,
    /// A pattern first, unless `-e` gives it.
    PatternAndPaths,
    /// A script that only prints a range of lines.
    RangeAndPaths,
    /// A filter of jq that loads no other file.
    FilterAndPaths,
    /// Formats, since any other operand would set the clock.
    Formats,
}

const fn reader(
    name: &'static str,
    short: &'static str,
    long: &'static str,
    operands: OperandKind,
) -> ReadOnlyProgram {
    ReadOnlyProgram {
        name,
        short,
        long,
        operands,
    }
}

const HISTORY: &str = "all author cached decorate follow format graph grep max-count name-only \
    abbrev-commit check date diff-filter first-parent left-right merges name-status no-color no-ext-diff no-merges no-patch numstat oneline patch pretty reverse shortstat since \
    staged stat unified until word-diff";

#[rustfmt::skip]
const READERS: &[ReadOnlyProgram] = &[
    reader("basename", "", "", OperandKind::Text),
    reader("cat", "AbEnsTv", "", OperandKind::Paths),
    reader("cmp", "ls", "", OperandKind::Paths),
    reader("cut", "b:c:d:f:s", "", OperandKind::Paths),
    reader("date", "uR", "utc iso-8601", OperandKind::Formats),
    reader("diff", "bBiqruwU:", "brief unified", OperandKind::Paths),
    reader("dirname", "", "", OperandKind::Text),
    reader("du", "ad:chks", "max-depth", OperandKind::Paths),
    reader("file", "bi", "mime mime-type", OperandKind::Paths),
    reader("git blame", "L:sw", "", OperandKind::Paths),
    reader("git branch", "arv", "all list merged no-merged remotes show-current sort verbose", OperandKind::Nothing),
    reader("git describe", "", "abbrev always tags", OperandKind::Paths),
    reader("git diff", "pwU:", HISTORY, OperandKind::Paths),
    reader("git log", "0123456789n:pG:S:U:", HISTORY, OperandKind::Paths),
    reader("git ls-files", "cdmo", "exclude-standard modified others", OperandKind::Paths),
    reader("git ls-tree", "dlrt", "name-only", OperandKind::Paths),
    reader("git merge-base", "a", "all fork-point is-ancestor", OperandKind::Paths),
    reader("git reflog", "0123456789n:", "date", OperandKind::Nothing),
    reader("git remote", "v", "verbose", OperandKind::Nothing),
    reader("git rev-list", "0123456789n:", "all count left-right max-count no-merges reverse", OperandKind::Paths),
    reader("git rev-parse", "", "abbrev-ref is-inside-work-tree short show-toplevel verify", OperandKind::Paths),
    reader("git shortlog", "ens", "all no-merges since", OperandKind::Paths),
    reader("git show", "psU:", HISTORY, OperandKind::Paths),
    reader("git stash list", "", "", OperandKind::Nothing),
    reader("git status", "bs", "branch porcelain short untracked-files", OperandKind::Paths),
    reader("git tag", "l", "list sort", OperandKind::Nothing),
    reader("git worktree list", "", "porcelain", OperandKind::Nothing),
    reader("grep", "A:B:C:cEe:FHhIiLlm:noPqrsvwx", "color count exclude exclude-dir files-with-matches include line-number", OperandKind::PatternAndPaths),
    reader("head", "0123456789c:n:q", "lines", OperandKind::Paths),
    reader("jq", "cejMnrSs", "compact-output raw-output slurp sort-keys", OperandKind::FilterAndPaths),
    reader("ls", "1AadFhlpRrSt", "all", OperandKind::Paths),
    reader("nl", "b:", "", OperandKind::Paths),
    reader("pwd", "LP", "", OperandKind::Nothing),
    reader("realpath", "", "", OperandKind::Paths),
    reader("rg", "A:B:C:ce:Fg:Hilm:NnoPSst:T:Uvwx", "count files-with-matches glob line-number no-heading type", OperandKind::PatternAndPaths),
    reader("sed", "n", "", OperandKind::RangeAndPaths),
    reader("sort", "fhk:nrt:uV", "", OperandKind::Paths),
    reader("stat", "c:", "", OperandKind::Paths),
    reader("tail", "0123456789c:n:q", "lines", OperandKind::Paths),
    reader("tr", "cds", "", OperandKind::Text),
    reader("tree", "adfFI:L:P:", "dirsfirst gitignore noreport", OperandKind::Paths),
    reader("true", "", "", OperandKind::Nothing),
    reader("uname", "amrs", "", OperandKind::Nothing),
    reader("uniq", "cdiu", "", OperandKind::OnePath),
    reader("wc", "clmw", "", OperandKind::Paths),
    reader("which", "a", "", OperandKind::Text),
];

/// Returns `None` if the program is not a known reader.
pub fn judge(argv: &[String], operands: &Operands) -> Option<Result<(), String>> {
    match argv.split_first()? {
        (name, _) if name == "echo" => return Some(Ok(())),
        (name, arguments) if name == "find" => return Some(find(arguments, operands)),
        (name, [only]) if only == "--version" && tells_its_version(name) => return Some(Ok(())),
        (name, [option, rest @ ..]) if name == "git" && option == "--no-pager" => {
            return judge(&[&argv[..1], rest].concat(), operands);
        }
        (name, [option, folder, rest @ ..]) if name == "git" && option == "-C" => {
            let mut inner = operands.clone();
            let entered = inner.enter(&[option.clone(), folder.clone()]);
            return Some(entered.and(judge(&[&argv[..1], rest].concat(), &inner)?));
        }
        _ => {}
    }
    READERS.iter().find_map(|reader| {
        let (name, arguments) = argv.split_at_checked(reader.name.split(' ').count())?;
        let is_named = reader.name.split(' ').eq(name);
        is_named.then(|| reader.check(arguments, operands))
    })
}

impl ReadOnlyProgram {
    fn check(&self, arguments: &[String], operands: &Operands) -> Result<(), String> {
        let (letters, mut words) = self.split(arguments)?;
        match (self.operands, words.first()) {
            (OperandKind::Text, _) | (_, None) => return Ok(()),
            (OperandKind::Nothing, Some(_)) => return Err("it takes no operand here".to_owned()),
            (OperandKind::OnePath, _) if words.len() > 1 => {
                return Err("it would write a file".to_owned());
            }
            (OperandKind::RangeAndPaths, Some(script)) if !prints_a_range(script) => {
                return Err(
                    "only a range of lines, as in `sed -n 5,9p`, counts as reading".to_owned(),
                );
            }
            (OperandKind::Formats, _) if words.iter().all(|it| it.starts_with('+')) => {
                return Ok(());
            }
            (OperandKind::Formats, _) => return Err("it takes only a format here".to_owned()),
            (OperandKind::FilterAndPaths, Some(filter))
                if filter.contains("import") || filter.contains("include") =>
            {
                return Err("its filter may load another file".to_owned());
            }
            (OperandKind::PatternAndPaths, _) if letters.contains('e') => {}
            (
                OperandKind::PatternAndPaths
                | OperandKind::RangeAndPaths
                | OperandKind::FilterAndPaths,
                _,
            ) => drop(words.remove(0)),
            (OperandKind::Paths | OperandKind::OnePath, _) => {}
        }
        // Git reads `HEAD:path` from its history.
        let in_history = words.iter().flat_map(|word| word.split(':').skip(1));
        words
            .iter()
            .copied()
            .chain(in_history)
            .try_for_each(|path| operands.check(path))
    }

    /// The letters of the short options that were given, and the operands.
    fn split<'a>(&self, arguments: &'a [String]) -> Result<(String, Vec<&'a str>), String> {
        let unknown = |option: &str| format!("{option} is not among its options that only read");
        let (mut letters, mut words) = (String::new(), Vec::new());
        let mut rest = arguments.iter().map(String::as_str);
        while let Some(argument) = rest.next() {
            if argument == "--" {
                words.extend(rest.by_ref());
            } else if let Some(option) = argument.strip_prefix("--") {
                let (name, _) = option.split_once('=').unwrap_or((option, ""));
                if !self.long.split_whitespace().any(|known| known == name) {
                    return Err(unknown(argument));
                }
            } else if let Some(cluster) = argument.strip_prefix('-') {
                for (at, letter) in cluster.char_indices() {
                    let known = self.short.split_once(letter).filter(|_| letter != ':');
                    let (_, after) = known.ok_or_else(|| unknown(&format!("-{letter}")))?;
                    letters.push(letter);
                    if after.starts_with(':') {
                        // Git's `-U` may stand alone, so there the next word is judged by itself.
                        let is_detached = at + 1 == cluster.len() && !self.name.starts_with("git");
                        is_detached.then(|| rest.next());
                        break;
                    }
                }
            } else {
                words.push(argument);
            }
        }
        Ok((letters, words))
    }
}

/// An unknown program may ignore the flag, and do its work.
fn tells_its_version(program: &str) -> bool {
    #[rustfmt::skip]
    const OTHERS: &[&str] = &[
        "bash", "cc", "clang", "cmake", "curl", "docker", "gcc", "git", "java", "jq", "make", "python3", "rg", "rustc", "rustup",
    ];
    OTHERS.contains(&program)
        || stacks::lists(|it| it.interpreters, program)
        || stacks::lists(|it| it.checkers, program)
        || stacks::each(|it| it.access.registries).any(|it| it.programs.contains(&program))
}

fn prints_a_range(script: &str) -> bool {
    let is_line = |text: &str| text == "$" || text.parse::<u32>().is_ok();
    let is_range = |range: &str| range.split(',').all(is_line);
    script
        .split(';')
        .all(|part| part.strip_suffix('p').is_some_and(is_range))
}

fn find(arguments: &[String], operands: &Operands) -> Result<(), String> {
    const PLAIN: &[&str] = &[
        "!", "(", ")", "-a", "-empty", "-not", "-o", "-print", "-prune",
    ];
    const VALUED: &[&str] = &[
        "-iname",
        "-ipath",
        "-maxdepth",
        "-mindepth",
        "-name",
        "-path",
        "-size",
        "-type",
    ];
    let mut rest = arguments.iter().map(String::as_str);
    while let Some(argument) = rest.next() {
        if VALUED.contains(&argument) {
            rest.next();
        } else if !argument.starts_with('-') {
            operands.check(argument)?;
        } else if !PLAIN.contains(&argument) {
            return Err(format!(
                "{argument} is not among its options that only read"
            ));
        }
    }
    Ok(())
}
