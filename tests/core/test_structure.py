"""The rules that keep the parts apart."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from core.domains import DOMAINS

ROOT = Path(__file__).parents[2]


def imported(folder):
    """Every part of every name that a folder's modules import."""
    names = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [getattr(node, "module", None) or "", *(a.name for a in node.names)]
                names.update(part for module in modules for part in module.split("."))
    return names


def test_core_knows_neither_qt_nor_the_application_nor_its_own_name():
    assert not imported("core") & {"PySide6", "pyqtgraph", "app", "core"}


@pytest.mark.parametrize(
    "folder",
    ["core/filtering", "core/models", "core/streams", "core/live", "app/panels", "app/lab"],
)
def test_the_shared_parts_know_no_domain(folder):
    assert not imported(folder) & {"wfdb", *DOMAINS.values()}


@pytest.mark.parametrize("top", ["core", "app"])
def test_the_domains_know_nothing_of_each_other(top):
    for domain in DOMAINS.values():
        assert imported(f"{top}/{domain}") & set(DOMAINS.values()) <= {domain}


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [p.parent for top in ("app", "core") for p in (ROOT / top).rglob("__init__.py")]
    assert {".".join(["beliefscope", *p.relative_to(ROOT).parts]) for p in found} <= set(listed)


def test_the_window_is_built_without_the_slow_imports():
    script = (
        "import sys, app.window.application, app.meltpool.views, app.ecg.views,"
        " app.images.views, app.structures.views, core.domains;"
        " core.domains.all_domains();"
        "print(*{'torch', 'numba', 'wfdb', 'scipy'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True
    )
    assert result.stdout.split() == []
