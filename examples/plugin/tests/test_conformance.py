"""By name, so that the entry points are tested too."""

from mistic_lab import testing


def test_the_plugins_conform():
    testing.check_kernel("cauchy")
    testing.check_scorer("hinge")
    testing.check_ranker("correlation")
    testing.check_search("halving")
    testing.check_explainer("occlusion", tolerance=None)
    testing.check_panel("row_values")
