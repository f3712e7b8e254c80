"""The directory of a report. Only files that trendodds wrote, and that are unchanged, are replaced or deleted."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from os import PathLike
from pathlib import Path
from uuid import uuid4

import msgspec

from trendodds.errors import InputError
from trendodds.storage.atomic import TEMPORARY_SUFFIX, read_file, write_files

RESULT_FILE = "result.nc"
REPORT_FILE = "report.html"
SUMMARY_FILE = "summary.json"
MANIFEST_FILE = ".trendodds.json"


class Manifest(msgspec.Struct):
    """The run that owns a directory, and the SHA-256 digests of the files written there."""

    run_id: str | None = None
    owner_token: str | None = None
    # A file has two digests while it is being replaced, so that an interrupted run still recognizes it.
    digests: dict[str, list[str]] = {}


class OutputDirectory:
    """A directory that is checked and reserved before the computation, and written after it.

    Parameters
    ----------
    path : path-like
        The directory. It is created if necessary.
    run_id : str, optional
        Identifies the computation. One with the same identifier may replace its own earlier output.
    overwrite : bool, default False
        Whether the output of another computation may be replaced.
    input_paths : iterable of Path
        Files that the computation reads, and that are therefore never replaced.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        run_id: str | None = None,
        *,
        overwrite: bool = False,
        input_paths: Iterable[Path] = (),
    ) -> None:
        self.path = Path(path)
        self._input_paths = [input_path for input_path in input_paths if input_path.exists()]
        previous = self._read_manifest()
        self._manifest = Manifest(run_id, uuid4().hex, previous.digests)
        self._check_replaceable([REPORT_FILE, SUMMARY_FILE, *previous.digests])
        has_results = any((self.path / name).exists() for name in [RESULT_FILE, *previous.digests])
        if has_results and not overwrite and (run_id is None or run_id != previous.run_id):
            raise InputError(
                f"{self.path} already holds other results. Choose another directory, or replace them with "
                "`overwrite=True`.",
                "output_conflict",
            )
        self._write_manifest(previous.digests)

    def write_files(self, contents: Mapping[str, bytes]) -> None:
        """Write files by their relative names, and delete those of the previous run that are not among them."""
        if self._read_manifest().owner_token not in (None, self._manifest.owner_token):
            message = f"Another run has started to write to {self.path}. Give each run its own directory."
            raise InputError(message, "output_conflict")
        self._check_replaceable(contents)
        previous = self._manifest.digests
        current = {name: [sha256(content).hexdigest()] for name, content in contents.items()}
        self._write_manifest({name: previous.get(name, []) + current.get(name, []) for name in previous | current})
        write_files({self.path / name: content for name, content in contents.items()})
        for path in [*self.path.glob("*"), *self.path.glob("figures/*"), *self.path.glob("tables/*")]:
            name = path.relative_to(self.path).as_posix()
            is_stale = name in previous and name not in current and not self._describe_conflict(name)
            if is_stale or name.endswith(TEMPORARY_SUFFIX):
                with suppress(OSError):  # the new output is complete, whether or not this succeeds
                    path.unlink()
        self._write_manifest(current)

    def _check_replaceable(self, names: Iterable[str]) -> None:
        for name in names:
            if conflict := self._describe_conflict(name):
                raise InputError(
                    f"{self.path / name} {conflict}, so it is not replaced. Move or delete that file, or choose "
                    "another output directory.",
                    "output_conflict",
                )

    def _describe_conflict(self, name: str) -> str | None:
        """Return the reason why a file must be preserved, or None if it is absent or replaceable."""
        path = self.path / name
        if not path.exists(follow_symlinks=False):
            return None
        if name not in self._manifest.digests or path.is_symlink() or not path.is_file():
            return "is not recorded as an output of trendodds"
        if any(path.samefile(input_path) for input_path in self._input_paths):
            return "is an input of this run"
        if sha256(read_file(path)).hexdigest() not in self._manifest.digests[name]:
            return "has changed since trendodds wrote it"
        return None

    def _read_manifest(self) -> Manifest:
        try:
            return msgspec.json.decode((self.path / MANIFEST_FILE).read_bytes(), type=Manifest)
        except OSError, msgspec.DecodeError:
            return Manifest()

    def _write_manifest(self, digests: dict[str, list[str]]) -> None:
        self._manifest.digests = digests
        write_files({self.path / MANIFEST_FILE: msgspec.json.encode(self._manifest)})
