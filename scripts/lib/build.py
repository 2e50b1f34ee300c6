"""Builds the server and the stand-in agy, unless the command line names ready ones."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options that `server` and `stand_in` read."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--binary", type=executable, help="the server (default: build it)")
    parser.add_argument("--stand-in", type=executable, help="the stand-in agy (default: build it)")
    return parser


def executable(text: str) -> Path:
    path = Path(text).resolve()
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise argparse.ArgumentTypeError(f"{text} is not an executable file")
    return path


def server(options: argparse.Namespace, *, release: bool = False) -> Path:
    return options.binary or _cargo_build("--bin", "agy-mcp-server", release)


def stand_in(options: argparse.Namespace, *, release: bool = False) -> Path:
    return options.stand_in or _cargo_build("--example", "stand-in-agy", release)


def rust_programs() -> Path:
    """The folder of cargo and rustc themselves. rustup's stand-ins do not work in an empty home."""
    return Path(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()) / "bin"


def _cargo_build(kind: str, name: str, release: bool) -> Path:
    # Cargo says where the file is, wherever the user keeps the target folder.
    command = ["cargo", "build", "--locked", "--message-format=json-render-diagnostics", kind, name]
    if release:
        command.append("--release")
    try:
        build = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, check=True)
    except FileNotFoundError:
        sys.exit("cargo was not found. Install Rust, or pass --binary and --stand-in.")
    except subprocess.CalledProcessError:
        sys.exit(f"{name} did not build.")
    messages = [json.loads(line) for line in build.stdout.splitlines()]
    return Path([message["executable"] for message in messages if message.get("executable")][-1])
