from dataclasses import fields
from pathlib import Path

import pytest

from graphsink.options import Options, reference


def test_the_table_in_the_docs_is_current():
    page = (Path(__file__).parents[2] / "docs" / "options.md").read_text()
    assert f"\n\n{reference.table()}\n\n" in page, "paste `python -m graphsink.options.reference`"


@pytest.mark.parametrize("option", fields(Options), ids=lambda option: option.name)
def test_each_example_is_valid_and_has_an_effect(option):
    assert option.metadata["parse"](option.metadata["example"]) != option.default
