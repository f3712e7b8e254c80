"""An append-only file of finished results, from which an interrupted run resumes."""

import json
from collections import UserDict
from contextlib import suppress
from pathlib import Path
from typing import Any, override


class Journal(UserDict[str, Any]):
    """A mapping that appends each new item to a file, as a line of JSON. It holds only what earlier runs wrote."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # an interruption may have cut a line short
                    self.data.update([json.loads(line)])

    @override
    def __setitem__(self, key: str, value: Any) -> None:
        with suppress(OSError):  # the run continues, and its final write reports the cause
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps([key, value])}")

    def delete_file(self) -> None:
        """Delete the file, and its directory if that is then empty."""
        with suppress(OSError):
            self.path.unlink(missing_ok=True)
            self.path.parent.rmdir()
