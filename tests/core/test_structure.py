"""How the package is put together. import-linter checks its layers."""

import subprocess
import sys
import tomllib
from pathlib import Path

from beliefscope.core.session.domains import DOMAINS

ROOT = Path(__file__).parents[2]


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [p.parent for top in ("app", "core") for p in (ROOT / top).rglob("__init__.py")]
    assert {".".join(["beliefscope", *p.relative_to(ROOT).parts]) for p in found} <= set(listed)


def test_the_window_is_built_without_the_slow_imports():
    views = [f"beliefscope.app.{name}.views" for name in DOMAINS.values()]
    script = (
        f"import sys, beliefscope.app.shell.application, {', '.join(views)};"
        "from beliefscope.core.session.domains import all_domains; all_domains();"
        "print(*{'torch', 'numba', 'wfdb', 'scipy'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True
    )
    assert result.stdout.split() == []
