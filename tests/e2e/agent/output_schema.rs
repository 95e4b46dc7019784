//! `--output-schema`.

use super::*;

const FLAGS: [&str; 4] = ["--output-schema", "schema.json", "--apply", "--yes"];

fn project() -> Project {
    let project = Project::wanting_new();
    let schema = json!({"type": "object", "required": ["count"], "properties": {"count": {"type": "integer"}}});
    project.write("schema.json", format!("\u{feff}{schema:#}\r\n"));
    project
}

#[test]
fn stdout_holds_only_an_answer_that_fits() {
    for planner in ["pipeline", "agent"] {
        let wrong = format!("{}\n{{\"count\": \"one\"}}", change_note("old", "new"));
        let model = Model::saying(&[
            &wrong,
            "1. Here:\n```json\n{\n  \"count\": 1\n}\n```\nDone.",
        ]);
        let output = project()
            .using(&model)
            .run(&[&FLAGS[..], &["--planner", planner, "fix it"]].concat());
        assert_eq!(output.assert_code(0).stdout, "{\"count\":1}\n");
        assert_has(&output.stderr, "verified");
        assert_has(&model.requests()[0].text(), "\"required\":[\"count\"]");
        assert_has(&model.requests()[1].text(), "at \"/count\"");
    }
    let output = work(
        &mut project(),
        &Model::saying(&["{\"count\": 2}"]),
        &FLAGS[..2],
    );
    assert_eq!(output.json()["answer"], json!({"count": 2}));
}

#[test]
fn an_answer_that_never_fits_fails_even_a_proven_run() {
    let model = Model::saying(&[
        &change_note("old", "new"),
        "{\"list\": [\n  {\"count\": 1}\n",
    ]);
    let output = project()
        .using(&model)
        .run(&[&FLAGS[..], &["fix it"]].concat());
    assert_eq!(
        (
            output.assert_code(1).stdout.as_str(),
            model.requests().len()
        ),
        ("", 3)
    );
    assert_has(&output.stderr, "does not fit");
}

#[test]
fn a_schema_that_cannot_be_used_stops_the_run_before_the_model() {
    let (mut project, model) = (project(), taking([]));
    for schema in [
        "{",
        "{\"type\": 1}",
        &json!({"$ref": format!("{}/other.json", model.url)}).to_string(),
    ] {
        project.write("schema.json", schema);
        assert_has(
            &work(&mut project, &model, &FLAGS).assert_code(1).stderr,
            "cannot use --output-schema",
        );
    }
    assert!(model.requests().is_empty());
}
