"""Cargo projects: with their own target folder, with a shared one, and with a sibling crate."""

from __future__ import annotations

from dataclasses import replace

from lib.projects.project import NUMBER, TOP, Project

_MANIFEST = '[package]\nname = "%s"\nversion = "1.0.0"\nedition = "2021"\n'
_TEST = """\
#[test]
fn is_even() {
    let answer: u32 = %s;
    println!("answer={answer}");
    assert_eq!(answer %% 2, 0);
}
"""
_READ_DATA = (
    'std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/answer.data"))'
    ".unwrap().parse().unwrap()"
)
_SHARED = f"{TOP}/shared-build"


def _crate(name: str, files: dict[str, str]) -> Project:
    return Project(
        f"cargo, {name}",
        {".gitignore": "/target\n", "Cargo.toml": _MANIFEST % "app", **files},
        check="cargo test --quiet --lib -- --nocapture",
    )


def _plain(name: str, files: dict[str, str]) -> Project:
    return _crate(name, {"src/lib.rs": _TEST % NUMBER, **files})


def _config(key: str) -> str:
    return f'[build]\n{key} = "{_SHARED}"\n'


PROJECTS = (
    _plain("own target folder", {}),
    _crate(
        "test that reads through CARGO_MANIFEST_DIR",
        {"src/lib.rs": _TEST % _READ_DATA, "answer.data": NUMBER},
    ),
    *(
        replace(_plain(f"shared {variable}", {}), variables={variable: _SHARED})
        for variable in ("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")
    ),
    _plain("shared target-dir in its config", {".cargo/config.toml": _config("target-dir")}),
    replace(
        _plain("shared build-dir in the home's config", {"../home.toml": _config("build-dir")}),
        setup="mkdir ~/.cargo && mv ../home.toml ~/.cargo/config.toml",
    ),
    _crate(
        "sibling crate",
        {
            "Cargo.toml": _MANIFEST % "app" + '\n[dependencies]\nsame = { path = "../same" }\n',
            "src/lib.rs": _TEST % f"same::same({NUMBER})",
            "../same/Cargo.toml": _MANIFEST % "same",
            "../same/src/lib.rs": "pub fn same(number: u32) -> u32 {\n    number\n}\n",
        },
    ),
)
