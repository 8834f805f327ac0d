PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint interop bench samples

demo: $(VENV)/.installed
	$(BIN)/handspan demo

test: $(VENV)/.installed-test
	$(BIN)/pytest -q -n auto --dist loadfile -m "not slow"

test-slow: $(VENV)/.installed-test
	$(BIN)/pytest -q -n auto --dist loadfile -m slow

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Handspan needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	@touch $@

$(VENV)/.installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e ".[test,mcp]"
	@touch $@
