"""What Python sends must be what the TypeScript declares, and the other way round."""

import inspect
import json
import re
import subprocess
from pathlib import Path

import pytest

from mistic_lab.views.counterfactual.path import path_payload
from mistic_lab.widgets import CounterfactualExplorer
from tests.explain import models

JS = Path(__file__).parents[2] / "js"
COMPILER = JS / "node_modules" / ".bin" / "tsc"


@pytest.mark.slow
@pytest.mark.skipif(not COMPILER.exists(), reason="needs npm ci in js/")
def test_payloads_have_the_declared_types(tmp_path):
    lines = [
        f'import type {{ Traits }} from "{JS}/src/explorer/data";',
        f'import type {{ Paths }} from "{JS}/src/counterfactual-path/data";',
    ]
    cases = [
        (*models.patient_classifier(), {"bounds": {"bmi": (None, 30), "pain": ["none"]}}),
        (*models.patient_regressor(), {"target": 52_000}),
        (*models.three_classes(), {"target": {"virginica": 0.7}, "max_changes": 2}),
    ]
    for at, (model, X, settings) in enumerate(cases):
        explorer = CounterfactualExplorer(model, X, **settings)
        sent = ["error", "_about", "_scene", "_answer", "_marked", "_receipt"]
        paths = path_payload(model.predictor_, model.counterfactuals(X[:2], **settings))
        for kind, payload in {"Traits": explorer.front.get_state(sent), "Paths": paths}.items():
            lines.append(f"const my{kind}{at}: {kind} = {json.dumps(payload, allow_nan=False)};")
        explorer.close()
    (tmp_path / "payloads.ts").write_text("\n".join(lines))
    options = ["--noEmit", "--strict", "--module", "preserve", "--target", "es2022"]
    done = subprocess.run(
        [COMPILER, *options, "payloads.ts"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_every_message_has_a_handler_with_its_arguments():
    source = "".join(path.read_text() for path in (JS / "src" / "explorer").glob("*.ts"))
    sent = {}
    for action, body in re.findall(r'(?:view\.send|ask)\("(\w+)", \{(.*?)\}\)', source, re.DOTALL):
        flat = re.sub(r"\([^()]*\)", "", body)
        sent[action] = set(re.findall(r"(?:^|,)\s*(\w+)", flat))
        if action == "set":
            assert sent.pop(action) <= set(CounterfactualExplorer.class_trait_names())
    handlers = {
        name.removeprefix("_on_"): set(inspect.signature(method).parameters) - {"self"}
        for name, method in vars(CounterfactualExplorer).items()
        if name.startswith("_on_")
    }
    assert sent.pop("ask") == handlers.pop("ask") - {"arguments"}
    assert sent == handlers
