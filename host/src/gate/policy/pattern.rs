//! Matches a command against a permission pattern, in which only `*` is special.

#[derive(Clone, Copy, PartialEq)]
pub enum Star {
    /// Allow rules use this, since `npm run *check*` must not admit `npm run deploy -- --check`. A
    /// star that ends the pattern still matches all the rest.
    WithinArgument,
    /// Deny and ask rules use this, since they should catch as much as they can.
    AcrossArguments,
}

/// Whether one of `patterns` admits the command, as an allow rule would.
pub fn allows(patterns: &[String], argv: &[String]) -> bool {
    (patterns.iter()).any(|pattern| matches(pattern, argv, Star::WithinArgument))
}

/// Whether a deny or an ask rule applies. It sees past the program's own options, as in `git -C . push`,
/// and `git push *` needs no further argument.
pub fn catches(pattern: &str, argv: &[String]) -> bool {
    const MAX_OPTION_WORDS: usize = 24;
    let fits = |argv: &[String]| {
        let mut patterns = [pattern]
            .into_iter()
            .chain(pattern.trim_end().strip_suffix(" *"));
        patterns.any(|pattern| matches(pattern, argv, Star::AcrossArguments))
    };
    let is_option = |at: &usize| argv[*at].starts_with(['-', '+']);
    // It is not known which options take a value, so the word after one is tried both ways.
    let options = (1..argv.len().min(MAX_OPTION_WORDS))
        .take_while(|at| is_option(at) || (*at > 1 && is_option(&(at - 1))));
    fits(argv)
        || options
            .into_iter()
            .any(|at| at + 1 < argv.len() && fits(&[&argv[..1], &argv[at + 1..]].concat()))
}

pub fn matches(pattern: &str, argv: &[String], star: Star) -> bool {
    // Each character, with whether it is the space between two arguments.
    let mut command = Vec::new();
    for (index, argument) in argv.iter().enumerate() {
        command.extend((index > 0).then_some((' ', true)));
        command.extend(
            collapsed(argument)
                .into_iter()
                .map(|character| (character, false)),
        );
    }
    if star == Star::AcrossArguments {
        // An empty argument must not be a way round a rule.
        command = collapsed(&argv.join(" "))
            .into_iter()
            .map(|character| (character, false))
            .collect();
    }

    let pattern = collapsed(pattern);
    // Whether the pattern so far can match the first n characters.
    let mut reached = vec![false; command.len() + 1];
    reached[0] = true;
    for (position, &expected) in pattern.iter().enumerate() {
        if expected == '*' {
            let ends_pattern = position + 1 == pattern.len();
            for (index, &(_, is_boundary)) in command.iter().enumerate() {
                reached[index + 1] |= reached[index] && (ends_pattern || !is_boundary);
            }
        } else {
            for (index, &(character, _)) in command.iter().enumerate().rev() {
                reached[index + 1] = reached[index] && character == expected;
            }
            reached[0] = false;
            if !reached.contains(&true) {
                return false;
            }
        }
    }
    reached[command.len()]
}

fn collapsed(text: &str) -> Vec<char> {
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deny_rule_sees_past_options() {
        for (command, is_caught) in [
            ("git push", true),
            ("git -C . push origin", true),
            ("git --no-pager -c a=b --git-dir x push", true),
            ("git pushy", false),
            ("git log --grep push", false),
            ("git -C . commit -m push", false),
        ] {
            assert_eq!(
                catches("git push *", &shlex::split(command).unwrap()),
                is_caught,
                "{command}"
            );
        }
    }

    #[test]
    fn a_star_reaches_as_far_as_its_rule_says() {
        for (pattern, command, allows, denies) in [
            ("npm test", "npm test", true, true),
            ("npm  test ", "npm test", true, true),
            ("npm test", "npm Test", false, false),
            ("npm run test*", "npm run test:unit -- --bail", true, true),
            ("npm run *check*", "npm run repo:check", true, true),
            ("npm run *check*", "npm run deploy -- --check", false, true),
            ("cargo clippy *", "cargo clippy", false, false),
            ("git * --force", "git push origin --force", false, true),
            ("sh -c echo *!", "sh -c 'echo a b!'", true, true),
            ("git push*", "git '' push", false, true),
            ("a.?", "abc", false, false),
        ] {
            let argv = shlex::split(command).unwrap();
            let found = [Star::WithinArgument, Star::AcrossArguments]
                .map(|star| matches(pattern, &argv, star));
            assert_eq!(found, [allows, denies], "{pattern} on {command}");
        }
    }
}
