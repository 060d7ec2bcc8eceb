"""js/tests/format.test.ts holds the browser to the same table."""

import json
from pathlib import Path

from mistic_lab.views.labels import format_fixed, format_number, format_percent, shorten

CASES = json.loads(Path(__file__).with_name("numbers.json").read_text("utf-8"))


def test_numbers_read_as_the_shared_table_says():
    for value, digits, text in CASES["numbers"]:
        assert format_number(float(value), digits) == text
    for value, text in CASES["signed"]:
        assert format_number(value, signed=True) == text
    for value, text in CASES["percents"]:
        assert format_percent(float(value)) == text


def test_fixed_decimals_have_a_true_minus_but_none_on_zero():
    assert format_fixed(-1234.56, 1) == "−1,234.6"
    assert format_fixed(-0.0001, 3, signed=True) == "+0.000"


def test_a_path_keeps_its_end_and_any_other_name_both_ends():
    for name, path in CASES["paths"]:
        assert shorten(name, 16) == ("…" + name[-15:] if path else f"{name[:9]}…{name[-6:]}")
