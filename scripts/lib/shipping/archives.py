"""Names, writes and unpacks the files in dist/, each with its SHA-256 sum beside it."""

from __future__ import annotations

import hashlib
import shutil
import tarfile
import zipfile
from pathlib import Path

from lib.build import REPOSITORY
from lib.shipping import cargo
from lib.shipping.targets import Target

DIST = REPOSITORY / "dist"
_SUM_SUFFIX = ".sha256"


def for_target(target: Target) -> Path:
    return _named(target.triple + (".zip" if target.is_windows else ".tar.gz"))


def for_source() -> Path:
    return _named("source.tar.gz")


def _named(ending: str) -> Path:
    return DIST / f"{cargo.PROGRAM}-{cargo.version()}-{ending}"


def existing() -> list[Path]:
    return sorted(path for path in DIST.glob(f"{cargo.PROGRAM}-*") if path.suffix != _SUM_SUFFIX)


def remove_all() -> None:
    for path in DIST.glob(f"{cargo.PROGRAM}-*"):
        path.unlink()


def top_folder(archive: Path) -> str:
    return archive.name.removesuffix(".zip").removesuffix(".tar.gz")


def sum_file(archive: Path) -> Path:
    return archive.with_name(archive.name + _SUM_SUFFIX)


def pack(folder: Path, archive: Path) -> None:
    DIST.mkdir(exist_ok=True)
    top = top_folder(archive)
    if archive.suffix == ".zip":
        # Crates date their files before 1980, which zip cannot store.
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped:
            for path in sorted(folder.rglob("*")):
                zipped.write(path, top / path.relative_to(folder))
    else:
        with tarfile.open(archive, "w:gz") as tar:
            tar.add(folder, top, filter=_without_owner)
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    # As bytes, since Windows would add a CR that sha256sum may take for part of the name.
    sum_file(archive).write_bytes(f"{digest}  {archive.name}\n".encode())


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    member.mtime = int(member.mtime)
    return member


def unpack(archive: Path, into: Path) -> Path:
    shutil.unpack_archive(archive, into)
    return into / top_folder(archive)
