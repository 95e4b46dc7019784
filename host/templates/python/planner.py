"""Decides what a run does. The `files`, `commands` and `patches` modules offer the other steps."""

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.plugin import Identity
from wit_world.imports import model, task
from wit_world.imports.chat import Conversation, Message_User


class Plugin(exports.Plugin):
    def identify(self) -> Identity:
        return Identity("{{name}}", "0.1.0", "Passes the goal to the model and changes nothing")


class Planner(exports.Planner):
    def plan(self) -> str:
        conversation = Conversation("Answer briefly.", [Message_User(task.goal())], [])
        try:
            return model.complete(model.Purpose.EXPLAIN, conversation).turn.text
        except Err as error:
            raise Err(str(error.value)) from None
