import matplotlib
import pytest

from mistic_lab import plugins

matplotlib.use("Agg")


@pytest.fixture
def scratch_registry(monkeypatch):
    """Let a test register plugins that no other test sees."""
    copies = {kind: dict(entries) for kind, entries in plugins._registry.items()}
    monkeypatch.setattr(plugins, "_registry", copies)
