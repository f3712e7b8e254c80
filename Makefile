# Each target sets up what it needs in .venv, with the interpreter that .python-version names.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: run test lint docs

run: .venv/installed
	@$(BIN)/trendodds compare

test: lint
	$(BIN)/pytest -n 2 --nbmake tests notebooks

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site
	@echo "Open build/site/docs/index.html"

# The stamp names the version, so an environment of another Python is rebuilt.
.venv/python-$(VERSION):
	@$(PYTHON) -c "" 2>/dev/null || { echo "$(PYTHON) was not found. Install Python $(VERSION) from python.org, or with 'uv python install $(VERSION)' or 'pyenv install $(VERSION)'." >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	@touch $@

.venv/installed: pyproject.toml .venv/python-$(VERSION)
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-test: pyproject.toml .venv/python-$(VERSION)
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	@touch $@ .venv/installed

.venv/installed-docs: pyproject.toml .venv/python-$(VERSION)
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	@touch $@ .venv/installed
