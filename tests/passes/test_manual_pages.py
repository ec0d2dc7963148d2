import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["es.md", "passes.md"])
def test_the_code_on_a_page_runs_from_top_to_bottom(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    exec("\n".join(blocks), {"__name__": "page"})  # each block ends in an assertion
