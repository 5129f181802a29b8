PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile
# The installer's output is shown only if it fails.
install = $(BIN)/python -m pip install --editable '.[$(1)]' >.venv/install.log 2>&1 \
	|| { cat .venv/install.log; exit 1; }

.PHONY: demo test test-encoder lint test-install test-lowest

demo: .venv/run.stamp
	@$(BIN)/semtype demo -o demo

test: .venv/dev.stamp
	$(BIN)/pytest $(IN_PARALLEL)

# In an environment of its own, since PyTorch is large and nothing else may need it.
# It lies inside .venv, which two parallel jobs must not both create.
test-encoder: | $(BIN)/python
	$(PYTHON) -m venv .venv/encoder
	.venv/encoder/bin/pip install --quiet --no-compile --editable '.[encoder]' $(TORCH) pytest hypothesis
	.venv/encoder/bin/pytest tests/encoder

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
	NUMBA_CACHE_DIR=.venv/lowest/kernels .venv/lowest/bin/pytest $(IN_PARALLEL)

$(BIN)/python:
	@$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml | $(BIN)/python
	@$(call install,all)
	@touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	@$(call install,dev)
	@touch $@ .venv/run.stamp
