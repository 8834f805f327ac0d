PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
# An editable install compiles nothing, and every command would then compile our sources anew.
COMPILE := $(BIN)/python -m compileall -q runtime_shim collector evals dashboard cli sample_traces
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint interop bench

demo: $(VENV)/.installed
	$(BIN)/handspan demo

test: $(VENV)/.installed-test
	$(PYTEST) -m "not slow"

# Crashes under load, ClickHouse, the entailment model, and installs outside the checkout.
test-slow: $(VENV)/.installed-all
	$(PYTEST) -m slow

lint: $(VENV)/.installed-all node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# Real frameworks, each in its own environment under .envs/.
interop: $(VENV)/.installed-test
	$(BIN)/pytest -q interop

bench: $(VENV)/.installed-test
	$(BIN)/python -m benchmarks.collector

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Handspan needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	@$(COMPILE)
	@touch $@

$(VENV)/.installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e ".[test,mcp]"
	@$(COMPILE)
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-all: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install $(PIP_FLAGS) -e ".[test,lint,mcp,chdb,nli]" $(PINS)
	@$(COMPILE)
	@touch $@ $(VENV)/.installed $(VENV)/.installed-test

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund
	@touch $@
