PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: install demo test test-label-studio test-models lint bench bench-scale bench-routes soak bench-aggregation bench-files bench-pages bench-webhooks

install: .venv/installed

demo: .venv/installed
	$(BIN)/crowdroute demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

test-label-studio: .venv/installed-dev
	$(BIN)/pytest tests/label_studio --real-label-studio -k "not postgres" -rP --show-capture=stdout $(ARGS)

test-models: .venv/installed-dev
	$(BIN)/pytest tests/models --real-model -rP --show-capture=stdout $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	PYTHONPATH=. $(BIN)/python benchmarks/rivals.py $(ARGS)

bench-scale: .venv/installed
	$(BIN)/python benchmarks/scale.py $(ARGS)

bench-routes: .venv/installed-dev
	PYTHONPATH=. $(BIN)/python benchmarks/routes.py $(ARGS)

soak: .venv/installed
	$(BIN)/python benchmarks/soak.py $(ARGS)

bench-aggregation: .venv/installed
	$(BIN)/python benchmarks/aggregation.py $(ARGS)

bench-files: .venv/installed
	$(BIN)/python benchmarks/files.py $(ARGS)

bench-pages: .venv/installed
	$(BIN)/python benchmarks/pages.py $(ARGS)

bench-webhooks: .venv/installed
	$(BIN)/python benchmarks/webhooks.py $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "crowdroute needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[learn,plot]'
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,learn,plot]'
	@touch $@ .venv/installed
