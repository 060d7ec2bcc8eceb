"""Letting a user's own scorer or ranker question a candidate as if it were an svmSet."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from mistic_lab import plugins
from mistic_lab.arrays import IntArray
from mistic_lab.checks import accepts
from mistic_lab.selection.probe import Probe
from mistic_lab.selection.rankers import DEFAULT_RANKER, Ranker
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Fit
from mistic_lab.svm.scoring import Scorer, Trial
from mistic_lab.wording import in_words
from mistic_lab.workbench import attributes, libsvm
from mistic_lab.workbench.criteria import BuiltInScore, combined_rank
from mistic_lab.workbench.cvset import cvSet
from mistic_lab.workbench.members import Members
from mistic_lab.workbench.reader import Reader


@dataclass(eq=False)
class Snapshot:
    """What all views of one call share: the svmSet's ``settings``, and its frozen data."""

    settings: Mapping[str, Any]
    cv: cvSet
    study: Study | None = None

    def view(self, fits: Sequence[Fit], adding: bool = False) -> "CandidateView":
        assert self.study is not None
        return CandidateView(self.settings, Members(self.cv, self.study, fits, adding=adding))

    def validating_on(self, member: int, rows: IntArray) -> "Snapshot":
        """Return this snapshot with ``rows`` as a member's validation rows."""
        assert self.study is not None
        cv, splits = copy.copy(self.cv), list(self.study.splits)
        splits[member] = splits[member]._replace(test=rows)
        cv.test = [split.test for split in splits]
        return Snapshot(self.settings, cv, replace(self.study, splits=tuple(splits)))


class _LazyModels(Sequence[Any]):
    """Fits a scikit-learn estimator only for the members that are asked for."""

    def __init__(self, prototype: Any, members: Members) -> None:
        self._prototype, self._members = prototype, members
        self._models: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self._members.fits)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        if index not in self._models:
            study, fit = self._members.study, self._members.fits[index]
            rows = study.splits[index].train
            self._models[index] = libsvm.refit(self._prototype, study.problem, fit, rows)[0]
        return self._models[index]


class CandidateView(Reader):
    """A read-only svmSet whose members are a candidate's."""

    members_: Members = None  # type: ignore[assignment]

    def __init__(self, settings: Mapping[str, Any], members: Members) -> None:
        models = _LazyModels(settings["SVM"], members)
        vars(self).update(settings, cv=members.cv, members_=members, models=models)
        vars(self).update(attributes.of_members(members.study, members.fits))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A scorer or ranker cannot set {name!r}: the candidate is read-only.")


@dataclass(frozen=True)
class ViewScorer:
    """Calls ``method(view, model_index)`` for one candidate at a time."""

    method: Callable[[Any, int], Any]
    snapshot: Snapshot

    def metrics(self, view: Reader, member: int) -> Mapping[str, Any]:
        answer = self.method(view, member)
        if not isinstance(answer, Mapping) or not isinstance(answer.get("score"), Real):
            raise TypeError(
                f"score_method must return a mapping with a numeric 'score', not {answer!r}."
            )
        return answer

    def __call__(self, trial: Trial, /) -> dict[str, list[float]]:
        if trial.fits is None:
            raise ValueError(
                "This ranker scores predictions alone, which a custom score_method cannot."
            )
        snapshot = self.snapshot.validating_on(trial.member, trial.rows)
        views = (snapshot.view(trial.fits(index)) for index in range(len(trial.decision)))
        answers = [self.metrics(view, trial.member) for view in views]
        names = [k for k in answers[0] if all(isinstance(each.get(k), Real) for each in answers)]
        return {name: [each[name] for each in answers] for name in names}


@dataclass(frozen=True)
class _ViewRanker:
    method: Callable[[Any, int, str], ArrayLike]
    snapshot: Snapshot

    def __call__(self, probe: Probe, /) -> ArrayLike:
        view = self.snapshot.view(probe.fits, probe.adding)
        return np.asarray(self.method(view, probe.member, probe.row_set))


def _callable(given: Any, method: str, argument: str) -> Any:
    """Accept an object in place of its bound method."""
    found = given if callable(given) else getattr(given, method, None)
    if isinstance(found, type) or not callable(found):
        raise TypeError(f"{argument} must be a function or an instance's method, not {given!r}.")
    return found


def _is_plugin(given: Any, arguments: int) -> bool:
    """Tell a plugin, which takes one argument, from a MISTIC callable, which takes more."""
    if isinstance(given, str):
        return True
    is_function = callable(given) and not isinstance(given, type)
    return is_function and accepts(given, 1) and not accepts(given, arguments)


def engine_scorer(given: Any, task: object, snapshot: Snapshot) -> Scorer:
    """Return the fast form of a built-in or named scorer; wrap any other."""
    if _is_plugin(given, 2):
        named: Scorer = plugins.get("scorer", given)
        return named
    method = _callable(given, "score", "score_method")
    if getattr(method, "__func__", None) is not BuiltInScore.score:
        return ViewScorer(method, snapshot)
    owner: BuiltInScore = method.__self__
    owner.require_task(task)
    return owner.engine()


def name_of(given: Any) -> str:
    """Name a scorer or ranker, given as a plugin's name, a function, an object or its method."""
    return in_words(getattr(given, "__self__", given))


def engine_ranker(given: Any, snapshot: Snapshot) -> Ranker:
    """Return the fast form of a built-in or named ranker; wrap any other."""
    if given is None or _is_plugin(given, 3):
        named: Ranker = plugins.get("ranker", DEFAULT_RANKER if given is None else given)
        return named
    method = _callable(given, "compute", "feature_ranker")
    if getattr(method, "__func__", None) is not combined_rank.compute:
        return _ViewRanker(method, snapshot)
    owner: combined_rank = method.__self__
    return owner.engine()
