//! The user's own tools, called by a scripted model through the `agent` planner.

mod mcp;
mod plugins;
mod skills;

use serde_json::Value;

use crate::support::{Answer, Model, Output, Project};

const AUTONOMOUS: [&str; 3] = ["--mode", "autonomous", "--yes"];

/// A run, and what its model saw.
struct ToolRun {
    output: Output,
    model: Model,
}

/// A model that makes each call in turn, and then answers.
fn calling(calls: &[(&str, Value)]) -> Model {
    let answers = calls.chunks(1).map(Answer::calling);
    Model::answering(answers.chain([Answer::chat("Done.")]).collect())
}

fn run(project: &mut Project, flags: &[&str], calls: &[(&str, Value)]) -> ToolRun {
    let model = calling(calls);
    let flags = [&["--planner", "agent"], flags].concat();
    let output = project.using(&model).state(&flags, "make it right");
    ToolRun { output, model }
}

impl ToolRun {
    /// What the model was told of its call of this number, from 0.
    #[track_caller]
    fn result(&self, call: usize) -> String {
        let requests = self.model.requests();
        let request = (requests.get(call + 1)).unwrap_or_else(|| panic!("{}", self.output.text()));
        let last = request.body["messages"].as_array().unwrap().last().unwrap();
        assert_eq!(last["role"], "tool");
        last["content"].as_str().unwrap().to_owned()
    }

    /// The tools of the first request whose names start so.
    fn offered(&self, start: &str) -> Vec<Value> {
        let tools = self.model.requests()[0].body["tools"].clone();
        let functions = tools.as_array().unwrap().iter();
        (functions.map(|tool| tool["function"].clone()))
            .filter(|tool| tool["name"].as_str().unwrap().starts_with(start))
            .collect()
    }
}
