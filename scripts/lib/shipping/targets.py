"""The systems that we ship for, and which of them this machine can build."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Target:
    triple: str
    built_on: str
    cross_compiler: str | None = None
    # The licences of the C library that is linked in, where Debian and Ubuntu keep them.
    runtime_licences: tuple[str, ...] = ()

    @property
    def is_windows(self) -> bool:
        return "windows" in self.triple

    def variable(self, key: str) -> str:
        """The name of cargo's setting for this target alone."""
        return f"CARGO_TARGET_{self.triple.upper().replace('-', '_')}_{key}"

    def foreign_compiler(self) -> str | None:
        return None if self.triple == _rustc("--print=host-tuple") else self.cross_compiler

    def obstacle(self) -> str | None:
        """Why this machine cannot build it, if it cannot."""
        if platform.system() != self.built_on:
            return f"it needs the linker and libraries of a {self.built_on} machine"
        flags = os.environ.get(self.variable("RUSTFLAGS"), "").split()
        libraries = Path(_rustc("--print=target-libdir", "--target", self.triple, *flags))
        if not any(libraries.glob("libstd-*.rlib")):
            return "no standard library; see `rustup target add` or scripts/cross-env"
        compiler = self.foreign_compiler()
        if compiler and not shutil.which(compiler):
            return f"{compiler} is not installed"
        if missing := [path for path in self.runtime_licences if not Path(path).is_file()]:
            return f"its C library's licence is not in {missing[0]}"
        return None


def standard_library_licences() -> Path:
    return Path(_rustc("--print=sysroot"), "share", "doc", "rust", "COPYRIGHT-library.html")


def _rustc(*arguments: str) -> str:
    return subprocess.check_output(["rustc", *arguments], encoding="utf-8").strip()


_GLIBC = ("/usr/share/doc/libc6/copyright", "/usr/share/common-licenses/LGPL-2.1")
_MINGW = ("/usr/share/doc/mingw-w64-common/copyright",)
LINUX = Target("x86_64-unknown-linux-gnu", "Linux", "x86_64-linux-gnu-gcc", _GLIBC)
LINUX_ARM = Target("aarch64-unknown-linux-gnu", "Linux", "aarch64-linux-gnu-gcc", _GLIBC)
WINDOWS_GNU = Target("x86_64-pc-windows-gnu", "Linux", "x86_64-w64-mingw32-gcc", _MINGW)
ALL = (
    LINUX,
    LINUX_ARM,
    WINDOWS_GNU,
    Target("x86_64-pc-windows-msvc", "Windows"),
    Target("aarch64-apple-darwin", "Darwin"),
    Target("x86_64-apple-darwin", "Darwin"),
)
