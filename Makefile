PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint

demo: .venv/base
	$(BIN)/oncoloom demo --out runs/demo

test: .venv/dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -rs

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/dev: .venv/base
	$(INSTALL) '.[gnn,cluster,dev]'
	touch $@
