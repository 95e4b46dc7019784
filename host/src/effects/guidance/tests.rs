use super::front_matter::Document;
use super::instructions::mentions;
use super::template::{Piece, Template};

#[test]
fn front_matter_is_read_as_people_write_it() {
    for (written, read) in [
        ("Use it when: ripe", "Use it when: ripe"),
        ("Fixes issue #12 too", "Fixes issue #12 too"),
        ("`git` first", "`git` first"),
        ("[beta] Presses", "[beta] Presses"),
        ("\"Cider\" and perry", "\"Cider\" and perry"),
        ("\"Cider: \\\"dry\\\"\" # a remark", "Cider: \"dry\""),
        (">-\n  Two\n  lines", "Two lines"),
        (
            "Plans it.\n  Three steps: one and\n  two.",
            "Plans it. Three steps: one and two.",
        ),
    ] {
        let text =
            format!("---\n# note\ndescription: {written}\nglobs: *.ts\n---\nBody\n---\nMore\n");
        let document = Document::parse(&text).unwrap();
        assert_eq!(
            (document.description().unwrap().as_str(), document.body),
            (read, "Body\n---\nMore")
        );
        assert_eq!(document.unsupported(&[]), ["globs"]);
    }
    assert!(Document::parse("---\nname: open\nBody").is_err());
}

#[test]
fn a_list_has_many_forms() {
    for written in [
        "**/*.{a,b}, c",
        "[\"**/*.{a,b}\", c]",
        "[**/*.{a,b}, c]",
        "\n  - **/*.{a,b}\n  - c",
        "\n- \"**/*.{a,b}\"\n- c # d",
    ] {
        let text = format!("---\npaths: {written}\n---\n");
        assert_eq!(
            Document::parse(&text).unwrap().list("paths").unwrap(),
            ["**/*.{a,b}", "c"],
            "{written}"
        );
    }
}

#[test]
fn an_import_stands_outside_code() {
    let text = "See @a_b.md, (@c/d.md#top) and **@e\\ f.md**.\n\nme@home.md `@no.md`\n\n```\n@no.md\n```\n<!-- @no.md -->\n\n- @~/g";
    assert_eq!(mentions(text), ["a_b.md", "c/d.md", "e f.md", "~/g"]);
}

fn expand(text: &str, first_position: usize, arguments: &str) -> Vec<Piece> {
    Template {
        text: text.to_owned(),
        names: vec!["fruit".to_owned()],
        first_position,
    }
    .expand(arguments, &[])
}

#[test]
fn arguments_fill_their_places_once() {
    for (text, first, arguments, filled) in [
        ("$0|$1|$ARGUMENTS[1]|$fruit", 0, "'a b' $0", "a b|$0|$0|a b"),
        (
            "$1 costs $100 or \\$1, $HOME",
            1,
            "#12",
            "#12 costs $100 or $1, $HOME",
        ),
        ("Say $ARGUMENTS.", 0, "it's !`x`", "Say it's !`x`."),
    ] {
        assert_eq!(
            expand(text, first, arguments),
            [Piece::Text(filled.to_owned())]
        );
    }
    assert_eq!(
        expand("Go.", 0, "now")[1],
        Piece::Text("\n\nArguments: now".to_owned())
    );
}

#[test]
fn an_argument_stays_text_in_a_command() {
    let argument = "a;b$(c)\"d'e";
    for command in [
        "printf %s $ARGUMENTS",
        "printf %s \"$ARGUMENTS\"",
        "printf %s '$0'",
    ] {
        let pieces = expand(&format!("Seen: !`{command}`"), 0, argument);
        let Piece::Shell(text) = &pieces[1] else {
            panic!("{pieces:?}")
        };
        let printed = std::process::Command::new("sh")
            .args(["-c", text])
            .output()
            .unwrap()
            .stdout;
        assert_eq!(String::from_utf8(printed).unwrap(), argument);
    }
}
