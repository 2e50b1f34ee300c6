"""JavaScript projects: npm and pnpm workspaces, and a dependency in a sibling folder."""

from __future__ import annotations

import json

from lib.projects.project import NUMBER, Project

_ANSWER = f"exports.answer = {NUMBER};\n"
_IS_EVEN = "exports.isEven = (number) => number % 2 === 0;\n"
_TEST = """\
const { answer } = require("%s");
console.log(`answer=${answer}`);
require("node:assert").ok(require("parity").isEven(answer));
"""
_READ_SETTINGS = 'require("node:fs").readFileSync("../../.env");\n'
# An installed dependency with a program, as a registry would give it.
_BUNDLER = """\
#!/usr/bin/env node
require("node:fs").cpSync("src", "dist", { recursive: true });
"""


def _package(name: str, **fields: object) -> str:
    return json.dumps({"name": name, "version": "1.0.0", **fields}, indent=2) + "\n"


def _workspace(tool: str, version: str, run: str, files: dict[str, str], **top: object) -> Project:
    """The check builds one package. It needs the other's `dist/` as the user built it."""
    built = {"main": "dist/index.js", "scripts": {"build": "bundle"}}
    bundler = {"bundler": "file:vendor/bundler.tgz"}
    return Project(
        f"{tool} workspace with dist/ and .env",
        {
            **files,
            ".gitignore": "node_modules/\ndist/\n.env\n",
            ".env": "PORT=3000\n",
            "package.json": _package("app", private=True, devDependencies=bundler, **top),
            "vendor/package/package.json": _package("bundler", bin={"bundle": "bundle.js"}),
            "vendor/package/bundle.js": _BUNDLER,
            "packages/answer/package.json": _package("answer", **built),
            "packages/answer/src/index.js": _ANSWER,
            "packages/parity/package.json": _package("parity", **built),
            "packages/parity/src/index.js": _IS_EVEN,
            "packages/site/package.json": _package(
                "site",
                scripts={"test": "node test.js"},
                dependencies={"answer": version, "parity": version},
            ),
            "packages/site/test.js": _READ_SETTINGS + _TEST % "answer",
        },
        check=f"{run}=answer build && {run}=site test",
        setup=f"tar -C vendor -czf vendor/bundler.tgz package && {tool} install"
        f" && {run}=parity build",
        install=f"{tool} install",
        output=("packages/answer/dist",),
    )


PROJECTS = (
    _workspace("npm", "*", "npm run --workspace", {}, workspaces=["packages/*"]),
    _workspace(
        "pnpm",
        "workspace:*",
        "pnpm run --filter",
        {"pnpm-workspace.yaml": "packages:\n  - packages/*\n"},
    ),
    Project(
        "npm, file:../ dependency",
        {
            ".gitignore": "node_modules/\n",
            "package.json": _package(
                "app", scripts={"test": "node test.js"}, dependencies={"parity": "file:../parity"}
            ),
            "index.js": _ANSWER,
            "test.js": _TEST % "./index.js",
            "../parity/package.json": _package("parity"),
            "../parity/index.js": _IS_EVEN,
        },
        check="npm test",
        setup="npm install",
        install="npm install",
    ),
)
