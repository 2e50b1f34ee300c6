"""Lays out the archive for one target: the program and the licences that go with it."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from lib.build import REPOSITORY
from lib.shipping import cargo
from lib.shipping.targets import Target, standard_library_licences


def lay_out(target: Target, folder: Path) -> None:
    # Panic messages would otherwise name the builder's folders.
    parents = sorted({crate.folder.parent for crate in cargo.dependencies()})
    flags = [f"--remap-path-prefix={parent}=crates" for parent in parents]
    # Flags under a `cfg` key add to the configured ones; RUSTFLAGS would replace them.
    config = f"target.'cfg(all())'.rustflags={json.dumps(flags, ensure_ascii=False)}"
    shutil.copy(compile_for(target, "--release", "--config", config), folder)
    for name in ("CHANGELOG.md", "LICENSE", "README.md"):
        shutil.copy(REPOSITORY / name, folder)
    shutil.copytree(REPOSITORY / "docs", folder / "docs")
    (folder / "THIRD-PARTY-LICENSES").write_bytes(_licences(target))
    shutil.copy(standard_library_licences(), folder / "RUST-LICENSES.html")


def compile_for(target: Target, *arguments: str) -> Path:
    command = ["build", "--locked", "--message-format=json-render-diagnostics", *arguments]
    if compiler := target.foreign_compiler():
        command += ["--config", f'target.{target.triple}.linker="{compiler}"']
    messages = map(json.loads, cargo.output(*command, "--target", target.triple).splitlines())
    return Path([message["executable"] for message in messages if message.get("executable")][-1])


def _licences(target: Target) -> bytes:
    texts = [
        (f"{crate.name} {crate.version}", path)
        for crate in cargo.linked_dependencies(target.triple)
        for path in sorted(crate.folder.glob("LICENSE*"))
    ]
    texts += [("C library", Path(path)) for path in target.runtime_licences]
    return b"\n".join(
        f"== {owner}: {path.name}\n\n".encode() + path.read_bytes() for owner, path in texts
    )
