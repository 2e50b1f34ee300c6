"""Python projects, each installed as editable: with pip, uv, conda and Poetry."""

from __future__ import annotations

import sysconfig
from dataclasses import replace

from lib.projects.project import NAME, NUMBER, TOP, Project

_PYPROJECT = """\
[project]
name = "app"
version = "1.0"
requires-python = ">=3.10"
"""
_SETUPTOOLS = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
"""
# uv would otherwise want the wheels of every system, and only this one's were fetched.
_UV = f"""
[dependency-groups]
dev = ["pytest"]

[tool.uv]
no-index = true
environments = ["sys_platform == 'linux' and python_version == '{sysconfig.get_python_version()}'"]
"""
_POETRY = """
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
"""
_TEST = """\
import unittest

from app import ANSWER


class Answer(unittest.TestCase):
    def test_is_even(self):
        print(f"answer={ANSWER}")
        self.assertEqual(ANSWER % 2, 0)
"""
# Not `python -m pytest`, which would find a flat package without its install.
_PYTEST = "pytest -qs --tb=line"
_OUTSIDE = f"{TOP}/environment"
# Each layout's package, and pip's options. setuptools makes a .pth, a finder and a tree of links.
_LAYOUTS = {
    "src": ("src/app", ""),
    "flat": ("app", ""),
    "strict": ("src/app", " --config-settings editable_mode=strict"),
}


def _files(package: str, tables: str) -> dict[str, str]:
    return {
        ".gitignore": ".venv/\nbuild/\n*.egg-info/\n__pycache__/\n.pytest_cache/\n",
        "pyproject.toml": _PYPROJECT + tables,
        f"{package}/__init__.py": f"ANSWER = {NUMBER}\n",
        "tests/test_answer.py": _TEST,
    }


def _with_pip(name: str, layout: str, venv: str, tools: str = "") -> Project:
    """`tools` is what stands before a program's name. With nothing there, the venv is active."""
    package, options = _LAYOUTS[layout]
    install = f"{tools}pip install -q -e .{options}"
    project = Project(
        f"pip, {layout} layout, {name}",
        _files(package, _SETUPTOOLS),
        check=tools + _PYTEST,
        setup=f"python3 -m venv {venv} && {install} pytest",
        install=install,
    )
    if tools:
        return project
    return replace(project, variables={"VIRTUAL_ENV": venv}, first_on_path=f"{venv}/bin")


def _with_uv(name: str, variables: dict[str, str]) -> Project:
    files = _files("src/app", _SETUPTOOLS + _UV)
    return Project(name, files, f"uv run {_PYTEST}", "uv sync", "uv sync", variables)


def _with_poetry(name: str, settings: str) -> Project:
    return Project(
        f"Poetry, {name}",
        {**_files("src/app", _POETRY), "poetry.toml": f"[virtualenvs]\n{settings}\n"},
        check="poetry run python -m unittest discover tests",
        setup="poetry install",
        install="poetry install",
    )


PROJECTS = (
    *(_with_pip(".venv active", layout, f"{TOP}/{NAME}/.venv") for layout in _LAYOUTS),
    _with_pip(".venv not active", "src", ".venv", ".venv/bin/"),
    _with_pip(".venv not active", "strict", ".venv", ".venv/bin/"),
    _with_pip(".venv activated by the check", "flat", ".venv", ". .venv/bin/activate && "),
    *(_with_pip("outside venv active", layout, _OUTSIDE) for layout in ("src", "flat")),
    replace(
        _with_pip("outside venv by path", "src", _OUTSIDE, f"{_OUTSIDE}/bin/"), is_refused=True
    ),
    _with_uv("uv, .venv", {}),
    _with_uv("uv, outside UV_PROJECT_ENVIRONMENT", {"UV_PROJECT_ENVIRONMENT": _OUTSIDE}),
    _with_poetry(".venv", "in-project = true"),
    replace(
        _with_poetry("venv in its cache", "in-project = false"),
        environment_in_home=".cache/pypoetry/virtualenvs/app-*",
        is_supported=False,
    ),
)

CONDA = Project(
    "conda",
    _files("src/app", _SETUPTOOLS),
    check=_PYTEST,
    setup=f'micromamba create -qy --offline -p {_OUTSIDE} --clone "$CONDA_ORIGINAL"'
    f" && {_OUTSIDE}/bin/pip install -q -e . pytest",
    install="pip install -q -e .",
    variables={"CONDA_PREFIX": _OUTSIDE, "PIP_REQUIRE_VIRTUALENV": "0"},
    first_on_path=f"{_OUTSIDE}/bin",
)
