"""Recognises a kind of project and names the commands that validate it."""

from wit_world import exports
from wit_world.exports.detector import Request
from wit_world.exports.plugin import Identity
from wit_world.imports import repository
from wit_world.imports.project import Command, CommandKind, Profile

# The file that marks a project of this kind.
MANIFEST = "{{name}}.toml"


class Plugin(exports.Plugin):
    def identify(self) -> Identity:
        return Identity("{{name}}", "0.1.0", f"Projects with a {MANIFEST}")


class Detector(exports.Detector):
    def markers(self) -> list[str]:
        return [MANIFEST]

    def command_patterns(self) -> list[str]:
        return ["{{name}} test"]

    def detect(self, request: Request) -> list[Profile]:
        path = f"{request.directory}/{MANIFEST}".removeprefix("./")
        if not repository.exists(path):
            return []
        test = Command(
            kind=CommandKind.TEST,
            argv=["{{name}}", "test"],
            directory=request.directory,
            reason=f"the tests of {path}",
            definition=None,
        )
        profile = Profile(
            stack="{{name}}",
            root=request.directory,
            package_manager=None,
            evidence=[path],
            commands=[test],
            sources=[],
            members=[],
            warnings=[],
        )
        return [profile]
