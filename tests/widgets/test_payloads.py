"""What Python sends is what the TypeScript declares, and what that sends, Python answers."""

import inspect
import json
import re
import subprocess
from pathlib import Path

import pytest

import mistic_lab as ml
from mistic_lab.widgets import EvidenceView, Lab, PerformanceView, SelectionTrace, SupportVectorView
from mistic_lab.widgets.base import Widget
from tests.widgets.samples import GRID, classifier, ensemble, table

JS = Path(__file__).parents[2] / "js"
TSC = JS / "node_modules" / ".bin" / "tsc"
X, y = table()


def every_state():
    model, annealed = classifier().fit(X, y), ensemble(X, y)
    annealed.greedy_backward_selection(GRID)
    annealed.stochastic_feature_selection(GRID, 5, random_seed=0)
    lab = Lab(model, X, y, selected_sample=3, selected_rows=[1, 2], selected_feature="a")
    yield from (lab, lab.children[1], Lab(classifier(), X, y, panels=[]))
    yield from (lab.views[name] for name in ("selection", "evidence", "support_vectors"))
    yield from (SelectionTrace(classifier(), X, y), SelectionTrace(annealed))
    yield PerformanceView(ml.validate(model, X, y))
    yield SelectionTrace(model, X[:9], y[:9], _asking=True)
    yield from (EvidenceView(model, query="nothing"), SupportVectorView(model))


@pytest.mark.slow
@pytest.mark.skipif(not TSC.exists(), reason="needs npm ci in js/")
def test_each_payload_has_exactly_the_declared_fields_and_types(tmp_path):
    lines = []
    for number, widget in enumerate(every_state()):
        state = widget.front.get_state(widget.trait_names(front=True))
        shared = "{ error: string; stale: string }"
        declared = f'import("{JS}/src/{widget.front_end}/index").State & {shared}'
        lines.append(f"export const s{number}: {declared} = {json.dumps(state, allow_nan=False)};")
    (tmp_path / "payloads.ts").write_text("\n".join(lines))
    project = {"extends": str(JS / "tsconfig.json"), "include": ["payloads.ts"]}
    (tmp_path / "tsconfig.json").write_text(json.dumps(project))
    checked = subprocess.run([TSC, "-p", tmp_path], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("kind", Widget.__subclasses__(), ids=lambda kind: kind.front_end)
def test_each_action_of_the_browser_has_its_handler(kind):
    source = "".join(path.read_text() for path in (JS / "src" / kind.front_end).glob("*.ts"))
    assert "defineWidget" in source
    for action, arguments in re.findall(r'\.send\("(\w+)"(?:, \{([^{}]*)\}\))?', source):
        names = re.findall(r"(?:^|,)\s*(\w+)", re.sub(r"\([^()]*\)|\[[^][]*\]", "", arguments))
        inspect.signature(getattr(kind, f"_on_{action}")).bind_partial(None, **dict.fromkeys(names))
        assert action != "set" or set(names) <= set(kind.class_trait_names())
