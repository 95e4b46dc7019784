"""Loaded into each Python process of a check. It has pytest and unittest report to files beside this one.

On request it also runs only some test files, and notes which files were loaded and which functions ran.
An empty report marks a runner that began.
"""

from __future__ import annotations

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
# What the tests start in turn is their own business, a runner too.
IS_NESTED = "BRASS_AGENT_RUNNER"
IS_FUNCTION = 1


def read_request(name: str) -> list[str]:
    with open(os.path.join(FOLDER, name), encoding="utf-8") as file:
        return file.read().splitlines()


def write(extension: str, content: object = None) -> str:
    path = os.path.join(FOLDER, f"python-{os.getpid()}.{extension}")
    with open(path, "w", encoding="utf-8") as file:
        if content is not None:
            import json

            json.dump(content, file)
    return path


def begins_runner() -> bool:
    is_first = IS_NESTED not in os.environ
    os.environ[IS_NESTED] = "1"
    return is_first


def is_left_out(path: str) -> bool:
    return bool(ONLY) and os.path.realpath(path) not in ONLY


def extend_pytest(junit: Any) -> None:
    """Gives each process a report of its own, also beside one that the project asks for."""
    configure, shared = junit.pytest_configure, os.path.join(FOLDER, "pytest.xml")

    def pytest_configure(config: Any) -> None:
        if config.option.xmlpath == shared:
            config.option.xmlpath = None
        configure(config)
        if not hasattr(config, "workerinput") and begins_runner():
            config.pluginmanager.register(junit.LogXML(write("xml"), None))

    def pytest_ignore_collect(collection_path: Any) -> bool | None:
        is_test = collection_path.suffix == ".py" and collection_path.name not in (
            "__init__.py",
            "conftest.py",
        )
        return (
            True
            if is_test and str(collection_path).startswith(ROOT) and is_left_out(collection_path)
            else None
        )

    junit.pytest_configure = pytest_configure
    if ONLY and sys.modules["_pytest"].__version__.split(".")[0] not in ("4", "5", "6"):
        junit.pytest_ignore_collect = pytest_ignore_collect


def chosen(suite: Any) -> Iterator[Any]:
    for test in suite:
        if hasattr(test, "__iter__"):
            yield from chosen(test)
        elif test.__module__ == "unittest.loader" or not is_left_out(
            getattr(sys.modules[test.__module__], "__file__", "")
        ):
            yield test


def name_of(test: Any) -> list[str]:
    """A module that cannot be loaded, or a class whose set-up fails, stands for its tests."""
    name: str = getattr(test, "test_case", test).id()
    name = name.replace("unittest.loader._FailedTest.", "").replace(
        "unittest.loader.ModuleSkipped.", ""
    )
    return name.split(" (")[-1].rstrip(")").split(".")


def extend_unittest(runner: Any) -> None:
    run, result_class = runner.TextTestRunner.run, sys.modules["unittest.result"].TestResult
    start_test = result_class.startTest

    def note_start(result: Any, test: Any) -> None:
        result.__dict__.setdefault("brass_agent_started", []).append(name_of(test))
        start_test(result, test)

    def run_and_report(self: Any, suite: Any) -> Any:
        if not begins_runner():
            return run(self, suite)
        write("json")
        result_class.startTest = note_start
        is_plain = type(suite) is sys.modules["unittest.suite"].TestSuite
        result = run(self, type(suite)(chosen(suite)) if ONLY and is_plain else suite)
        states = {tuple(name): "passed" for name in getattr(result, "brass_agent_started", [])}
        for status, tests in (
            ("pending", result.skipped + result.expectedFailures),
            ("failed", result.failures + result.errors),
        ):
            whole = (
                test for test, _ in tests if status == "failed" or not hasattr(test, "test_case")
            )
            states.update((tuple(name_of(test)), status) for test in whole)
        results = [
            {"ancestorTitles": name[:-1], "title": name[-1], "status": status}
            for name, status in states.items()
        ]
        write("json", {"testResults": [{"name": "", "assertionResults": results}]})
        return result

    runner.TextTestRunner.run = run_and_report


class Extender:
    """Extends a module once it has been imported. Importing it here would slow every process."""

    def __init__(self, extensions: dict[str, Callable[[Any], None]]) -> None:
        self.extensions = extensions

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        extend = self.extensions.pop(name, None)
        if extend is None:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def exec_module(module: Any) -> None:
            execute(module)
            extend(module)

        spec.loader.exec_module = exec_module
        return spec


def functions_in(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if hasattr(inner, "co_consts"):
            if inner.co_flags & IS_FUNCTION:
                yield inner
            yield from functions_in(inner)


def trace(traced: list[str], watched: list[str]) -> None:
    names = {os.path.basename(path) for path in traced + watched}
    called: set[CodeType] = set()

    def note_call(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            called.add(frame.f_code)

    def finish() -> None:
        is_whole = not traced or sys.getprofile() is note_call
        sys.setprofile(None)
        from dis import findlinestarts

        ours = [code for code in list(called) if os.path.basename(code.co_filename) in names]
        files = [
            vars(module).get("__file__")
            for module in list(sys.modules.values())
            if type(module) is type(sys)
        ]
        files += [code.co_filename for code in ours]
        loaded = {
            os.path.realpath(file) for file in files if file and os.path.basename(file) in names
        }
        ran = {
            (os.path.realpath(code.co_filename), code.co_firstlineno, code.co_name) for code in ours
        }
        lines: dict[bool, list[tuple[str, int]]] = {True: [], False: []}
        for path in loaded.intersection(traced):
            with open(path, "rb") as source:
                module = compile(source.read(), path, "exec")
            for code in functions_in(module):
                own = {line for _, line in findlinestarts(code) if line} | {code.co_firstlineno}
                lines[(path, code.co_firstlineno, code.co_name) in ran] += [
                    (path, line) for line in own
                ]
        write(
            "trace",
            {
                "loaded": sorted(loaded),
                "ran": lines[True],
                "missed": lines[False],
                "unknown": not is_whole,
            },
        )

    atexit.register(finish)
    if traced:
        import threading

        threading.setprofile(note_call)
        sys.setprofile(note_call)


def load_next() -> None:
    """This file has taken the place of any other of its name."""
    from importlib.machinery import PathFinder

    spec: Any = PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != FOLDER])
    if spec is not None:
        module = type(sys)(__name__)
        module.__file__ = spec.origin
        spec.loader.exec_module(module)


ROOT, ONLY, TRACED, WATCHED = (
    read_request("root")[0],
    *map(read_request, ("only", "traced", "watched")),
)
sys.meta_path.insert(
    0, Extender({"_pytest.junitxml": extend_pytest, "unittest.runner": extend_unittest})
)
if TRACED or WATCHED:
    trace(TRACED, WATCHED)
load_next()
