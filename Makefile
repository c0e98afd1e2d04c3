# `make demo` and `make test` do all set-up. The versions come from constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-uncompiled lint docs test-slow bench

demo: $(VENV)/.demo
	$(BIN)/tabxai run diabetes-progression

test: $(VENV)/.all
	$(MAKE) --no-print-directory --jobs 2 lint test-uncompiled
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-uncompiled: $(VENV)/.all
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest --quiet tests/kernels

lint: $(VENV)/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.all
	$(BIN)/python -m sphinx --quiet --fail-on-warning docs docs/_build
	@echo "The manual is at docs/_build/index.html"

test-slow: $(VENV)/.all
	$(BIN)/pytest -m slow --numprocesses auto --dist worksteal

bench: $(VENV)/.all
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("tabxai needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing tabxai into $(VENV); the first time takes a few minutes."
	$(INSTALL) --editable '.[tabnet]'
	touch $@

$(VENV)/.all: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing tabxai with all extras into $(VENV); the first time takes a few minutes."
	$(INSTALL) --editable '.[tabnet,dask,skops,reference,docs,dev]'
	touch $@ $(VENV)/.demo
