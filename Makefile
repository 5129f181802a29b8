PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-install test-lowest

demo: .venv/run.stamp
	$(BIN)/semtype demo

test: .venv/dev.stamp
	$(BIN)/pytest

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-install: .venv/dev.stamp
	tools/check_install.sh

# The tests again, on the lowest versions that pyproject.toml allows.
test-lowest: .venv/dev.stamp
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable '.[dev]'
	NUMBA_CACHE_DIR=.venv/lowest/kernels .venv/lowest/bin/pytest

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[all]'
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/run.stamp
