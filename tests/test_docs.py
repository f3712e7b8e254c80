"""Every example in the manual, and every study file's command, runs."""

import re
import shlex
import shutil

import pytest

from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console|text(?=\n\w))\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "models", tmp_path / "models")
    monkeypatch.chdir(tmp_path)


def run(command, line):
    outcome = command(*shlex.split(line, comments=True)[1:])
    assert outcome.status == 0, f"{line}\n{outcome.err}"
    return outcome.out


def lines_match(expected, actual):
    """Numbers may differ by the sampling noise between one processor and another."""
    if NUMBER.sub("0", expected).split() != NUMBER.sub("0", actual).split():
        return False
    pairs = zip(NUMBER.findall(expected), NUMBER.findall(actual), strict=True)
    return all(abs(float(a) - float(b)) <= (0.35 if "." in a else 4 * ("%" in expected)) for a, b in pairs)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_manual_examples_run_and_print_what_is_shown(page, working_directory, command, capsys):
    names = {"__name__": "example"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            capsys.readouterr()
            exec(compile(code, page.name, "exec"), names)
        elif language == "text":  # what the previous block printed
            assert code == capsys.readouterr().out
        else:
            for line, shown in re.findall(r"^\$ (trendodds .*)\n([^$]*)", code, re.MULTILINE):
                assert (printed := run(command, line).splitlines())
                for expected in set(shown.splitlines()) - {"", "…"}:
                    assert any(lines_match(expected, each) for each in printed), "\n".join([expected, *printed])


@pytest.mark.parametrize("study", sorted((ROOT / "models").glob("*.py")), ids=lambda study: study.name)
def test_study_file_command_runs_without_error(study, working_directory, command):
    first = re.search(r"^    (trendodds .*)", study.read_text("utf-8").replace("\\\n", " "), re.MULTILINE)[1]
    assert "log evidence" in run(command, first)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
