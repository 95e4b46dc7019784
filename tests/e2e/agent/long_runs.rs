//! Runs that outlast the model's context, or meet a limit.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

/// Takes `steps` within a context of 30 kB, and writes a summary when it is offered no tools.
fn small_model(steps: Vec<Answer>) -> Model {
    let taken = AtomicUsize::new(0);
    Model::new(move |_, request| {
        if request.text().len() > 30_000 {
            let error = json!({"message": "too many tokens", "code": "context_length_exceeded"});
            Answer::status(400, json!({ "error": error }))
        } else if request.body["tools"].is_array() {
            let step = steps.get(taken.fetch_add(1, Ordering::Relaxed));
            step.cloned().unwrap_or_else(|| Answer::chat("Done."))
        } else {
            Answer::chat("Notes about medlars.")
        }
    })
}

#[test]
fn old_output_goes_first_then_a_summary_and_the_goal_stays() {
    let prints = |n| run(&format!("seq {n}000 {n}999"));
    let rambles = |n| run(&format!("true # {n} {}", "and so on ".repeat(400)));
    for (step, is_summarised) in [(prints as fn(usize) -> Answer, false), (rambles, true)] {
        let model = small_model((1..20).map(step).chain([edit("old", "new")]).collect());
        let mut project = Project::wanting_new();
        project.write("AGENTS.md", "Mind the quince.\n");
        work(&mut project, &model, &AUTONOMOUS).assert_ends("verified", 0);
        assert_eq!(model.sent().contains("Notes about medlars."), is_summarised);

        let requests = model.requests();
        assert_eq!(
            requests
                .iter()
                .filter(|it| it.text().len() > 30_000)
                .count(),
            1
        );
        for request in requests.iter().filter(|it| it.body["tools"].is_array()) {
            assert_has(&request.text(), "# Goal\n\nmake it right");
            assert_has(&request.text(), "Mind the quince.");
            for [earlier, later] in messages(request).array_windows() {
                assert_eq!(earlier["tool_calls"].is_array(), later["role"] == "tool");
            }
        }
    }
}

#[test]
fn a_skill_and_the_work_outlive_summaries_that_fail() {
    let taken = AtomicUsize::new(0);
    let model = Model::new(move |_, request| match request.body["tools"].is_array() {
        _ if request.text().len() > 30_000 => {
            Answer::status(400, json!({"error": {"code": "context_length_exceeded"}}))
        }
        false => Answer::chat(""),
        true => match taken.fetch_add(1, Ordering::Relaxed) {
            0 => call("read_skill", json!({"name": "notes"})),
            n @ 1..20 => run(&format!("true # {n} {}", "and so on ".repeat(400))),
            20 => edit("old", "new"),
            _ => Answer::chat("Done."),
        },
    });
    let (mut project, rules) = (Project::wanting_new(), "Never sign a note.\n".repeat(200));
    project.configure(json!({"context": {"enabled": false}}));
    project.write(
        ".agents/skills/notes/SKILL.md",
        format!("---\ndescription: On notes.\n---\n{rules}"),
    );
    work(&mut project, &model, &AUTONOMOUS).assert_ends("verified", 0);
    assert_has(&model.requests().last().unwrap().text(), rules.trim());
}

#[test]
fn the_setting_shortens_a_conversation_that_no_model_has_refused() {
    let model = taking((1..20).map(|n| run(&format!("seq {n}000 {n}999"))));
    let mut project = Project::checked_by("true");
    project.configure_user(json!({"context": {"shortenAtTokens": 10_000}}));
    work(&mut project, &model, &AUTONOMOUS).assert_ends("answered", 0);
    assert!(model.requests().iter().all(|it| it.text().len() < 32_000));
}

#[test]
fn a_model_that_repeats_itself_is_warned_and_then_stopped() {
    let model = Model::answering(vec![run("ls")]);
    let output = work(&mut Project::wanting_new(), &model, &AUTONOMOUS);
    assert_has(
        &output.assert_ends("error", 1).summary(),
        "keeps repeating its call to run",
    );
    assert_has(&told(&model, 3), "made this call before");
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn a_run_has_200_steps_and_ends_through_the_verdict() {
    let model = Model::new(|index, _| match index {
        0 => edit("old", "new"),
        _ => call(
            "write_file",
            json!({"path": "count.txt", "content": index.to_string()}),
        ),
    });
    let output = work(&mut Project::wanting_new(), &model, &WRITE);
    assert_has(&output.assert_ends("verified", 0).summary(), "--max-steps");
    assert_eq!(model.requests().len(), 200);
}

#[test]
fn a_reply_that_was_cut_off_is_asked_for_in_smaller_steps() {
    let cut_off = json!({"choices": [{"delta": {"content": "Then"}, "finish_reason": "length"}]});
    let model = taking([Answer::events(&[cut_off]), edit("old", "new")]);
    work(&mut Project::wanting_new(), &model, &WRITE).assert_ends("verified", 0);
    assert_has(&told(&model, 1), "smaller steps");
}

#[test]
fn max_cost_stops_the_requests_and_needs_prices() {
    let model = Model::saying(&[change_note("old", "wrong")]);
    let (mut project, flags) = (
        Project::wanting_new(),
        ["--apply", "--yes", "--max-cost", "0.5"],
    );
    assert_has(
        &work(&mut project, &model, &flags)
            .assert_ends("error", 1)
            .summary(),
        "llm.prices",
    );
    project.configure_user(json!({"llm": {"prices": {"input": 10_000, "output": 0}}}));
    let output = work(&mut project, &model, &flags);
    assert_has(
        &output.assert_ends("rolled-back", 1).summary(),
        "a cost of 1.0000",
    );
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn the_json_of_a_long_run_stays_bounded() {
    let prints = |n| {
        (
            "run",
            json!({"command": format!("yes {n:0200} | head -c 500000")}),
        )
    };
    let steps = [0..40, 40..80].map(|range| Answer::calling(&Vec::from_iter(range.map(prints))));
    let output = work(
        &mut Project::checked_by("true"),
        &taking(steps),
        &AUTONOMOUS,
    );
    let results = output.observed("shell.result");
    let printed = |index: usize| results[index]["stdout"].as_str().unwrap();
    assert_eq!((results.len(), printed(1).len()), (81, 500_000));
    assert_has(printed(80), "truncated");
}
