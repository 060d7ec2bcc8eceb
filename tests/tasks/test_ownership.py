"""A task owns its differences: code elsewhere asks for what it needs."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

import mistic_lab as ml
from mistic_lab.tasks import TASKS, Task
from mistic_lab.tasks.readout import Readout

PACKAGE = Path(ml.__file__).parent
MOST_FILES = 5
FLAGS = [name for name in dir(TASKS[0]) if isinstance(getattr(TASKS[0], name), bool)]


@cache
def expressions():
    """List the attributes and comparisons of each file outside tasks/."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        if (name := path.relative_to(PACKAGE)).parts[0] != "tasks":
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            kinds = ast.Attribute | ast.Compare
            found[str(name)] = {ast.unparse(node) for node in nodes if isinstance(node, kinds)}
    return found


def files_with(pattern):
    matches = re.compile(pattern).fullmatch
    return [name for name, own in expressions().items() if any(map(matches, own))]


@pytest.mark.parametrize("flag", FLAGS)
def test_a_flag_is_read_in_few_files(flag):
    assert len(found := files_with(rf".*\.{flag}")) <= MOST_FILES, found


def test_few_files_take_no_classes_to_mean_regression():
    assert len(found := files_with(r".*classes\)? is (not )?None")) <= MOST_FILES, found


def test_only_the_reader_of_old_files_compares_the_name_of_a_task():
    names = "|".join(task.name for task in TASKS)
    assert files_with(rf".*task(\.name)? (==|!=|in|not in) .*'({names})'.*") == [
        "model/version1.py"
    ]


def test_a_new_task_must_say_what_its_outputs_mean():
    assert {"readout", "as_y", "sampling_strata"} <= Task.__abstractmethods__
    assert {"predict", "read_truth", "levels", "states"} <= Readout.__abstractmethods__
