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
def nodes():
    """List the syntax of each file outside tasks/."""
    paths = (path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))
    return {
        path.as_posix(): list(ast.walk(ast.parse((PACKAGE / path).read_text(encoding="utf-8"))))
        for path in paths
        if path.parts[0] != "tasks"
    }


def readings(node):
    return [node] if isinstance(node, ast.Attribute | ast.Compare) else []


def conditions(node):
    """Return what a statement branches on, with ``and``, ``or``, ``not`` and ``:=`` taken off."""
    pending, found = [node.test] if isinstance(node, ast.If | ast.IfExp) else [], []
    while pending:
        match pending.pop():
            case ast.BoolOp(values=parts):
                pending += parts
            case ast.UnaryOp(operand=part) | ast.NamedExpr(value=part):
                pending.append(part)
            case ast.Compare(left=part, ops=[ast.Is() | ast.IsNot()]):
                pending.append(part)
            case part:
                found.append(part)
    return found


@cache
def expressions(kind):
    return {
        name: {ast.unparse(part) for node in own for part in kind(node)}
        for name, own in nodes().items()
    }


def files_with(pattern, kind=readings):
    matches = re.compile(pattern).fullmatch
    return [name for name, own in expressions(kind).items() if any(map(matches, own))]


def files_testing(pattern):
    return files_with(pattern, conditions)


@pytest.mark.parametrize("flag", FLAGS)
def test_a_flag_is_read_in_few_files(flag):
    assert len(found := files_with(rf".*\.{flag}")) <= MOST_FILES, found


def test_few_files_ask_whether_a_model_is_of_survival():
    # These keep the risks, move their threshold, publish, differentiate and tabulate them.
    assert set(files_testing(r".*\.risks")) <= {
        "model/predictor.py",
        "model/fitted.py",
        "model/compact/__init__.py",
        "explain/outputs.py",
        "explain/counterfactual/result.py",
    }
    assert not files_testing(r"[\w.]*\.horizon")
    assert files_testing(r"isinstance\(.*HeldOutSurvival.*") == ["assessment/result.py"]


def test_one_file_tests_the_class_of_a_model():
    assert files_testing(r"isinstance\(.*(Mistic[A-Z]|svmSet).*") == ["interface.py"]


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
