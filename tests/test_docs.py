import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs" / "library.md", *ROOT.glob("tests/formats/*/programs.md")]
TEXT = "".join(page.read_text(encoding="utf-8") for page in PAGES)


@pytest.mark.parametrize("example", dict.fromkeys(re.findall(r"```python\n(.*?)```", TEXT, re.S)))
def test_the_librarys_examples_run_as_they_are_and_as_they_were_released(example, capsys):
    exec(example, {})
    assert capsys.readouterr().out
