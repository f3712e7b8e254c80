"""The command examples, which needs no numerical library."""

from pathlib import Path

from trendodds._bundled import get_bundled_directory
from trendodds.storage.atomic import write_files

EXAMPLE_SUFFIXES = (".ipynb", ".py", ".md", ".csv")


def copy_examples(directory: Path) -> None:
    """Copy the bundled notebooks and study files that are not yet in `directory`."""
    copied_count = 0
    for name in ("notebooks", "models"):
        bundled_directory = get_bundled_directory(name)
        for path in bundled_directory.rglob("*"):
            target = directory / name / path.relative_to(bundled_directory)
            is_example = path.suffix in EXAMPLE_SUFFIXES and ".ipynb_checkpoints" not in path.parts
            if is_example and not target.exists(follow_symlinks=False):
                write_files({target: path.read_bytes()})
                copied_count += 1
    notebook_directory = directory / "notebooks"
    print(f'Copied {copied_count} files into {directory}. Open the lessons with: jupyter lab "{notebook_directory}"')
