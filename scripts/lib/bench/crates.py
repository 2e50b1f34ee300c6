"""A small Rust library with a few dozen locked crates, which builds offline in an empty home."""

from __future__ import annotations

import json
import os
import shutil
import uuid
from pathlib import Path

from lib import build, git
from lib.clients.install import default_folder, run_installer
from lib.scratch import Scratch

SOURCE = "src/lib.rs"
TEST = "cargo test --locked --offline"
_MANIFEST = """\
[package]
name = "versions"
version = "1.0.0"
edition = "2021"

[dependencies]
clap = { version = "=4.5.40", features = ["derive"] }
regex = "=1.11.1"
serde = { version = "=1.0.219", features = ["derive"] }
serde_json = "=1.0.140"

[workspace]
"""
_CODE = """\
#[derive(serde::Deserialize)]
pub struct Release {
    pub version: String,
}

#[test]
fn reads_a_version() {
    let release: Release = serde_json::from_str(r#"{"version": "1.2"}"#).unwrap();
    assert!(regex::Regex::new("^[0-9.]+$").unwrap().is_match(&release.version));
}
"""
_CACHE = default_folder().with_name("crates")


def fetch() -> None:
    """Locks and downloads the crates, unless the cache holds them. Needs the network."""
    stamp = _CACHE / "fetched.txt"
    if stamp.exists() and stamp.read_text() == _MANIFEST:
        return
    shutil.rmtree(_CACHE, ignore_errors=True)
    _write_sources(_CACHE)
    vendor = ["cargo", "vendor", "--quiet", "--respect-source-config"]
    run_installer([*vendor, "--manifest-path", _CACHE / "Cargo.toml", _CACHE / "vendor"])
    stamp.write_text(_MANIFEST)


def write_project(scratch: Scratch, environment: dict[str, str]) -> dict[str, str]:
    """Returns the environment with what cargo needs."""
    _write_sources(scratch.project)
    shutil.copy(_CACHE / "Cargo.lock", scratch.project)
    (scratch.project / ".gitignore").write_text("/target\n")
    git.commit_everything(scratch.project)
    (scratch.home / ".cargo").mkdir()
    (scratch.home / ".cargo/config.toml").write_text(
        'source.crates-io.replace-with = "fetched"\n'
        f"source.fetched.directory = {json.dumps(str(_CACHE / 'vendor'), ensure_ascii=False)}\n"
    )
    return {**environment, "PATH": f"{build.rust_programs()}{os.pathsep}{environment['PATH']}"}


def edited_source() -> str:
    return f'{_CODE}\npub const EDIT: &str = "{uuid.uuid4()}";\n'


def _write_sources(folder: Path) -> None:
    (folder / SOURCE).parent.mkdir(parents=True)
    (folder / SOURCE).write_text(_CODE)
    (folder / "Cargo.toml").write_text(_MANIFEST)
