PYTHON ?= python3
BIN := .venv/bin
# Tests often wait, so it takes four processes to keep two cores busy.
# They take the files in the order that tests/conftest.py gives.
PYTEST_OPTIONS ?= -n 4 --dist loadfile --no-loadscope-reorder --durations 20 -rs

.PHONY: demo site test quick lint setup sandbox pins schemas

demo: setup
	$(BIN)/blindrun demo

site: setup
	$(BIN)/blindrun demo --serve

# The tests start blindrun hundreds of times, which is slow where Python writes no bytecode itself.
test: lint sandbox
	$(BIN)/python -m compileall -q -x examples scorer orchestrator
	$(BIN)/pytest $(PYTEST_OPTIONS)

# What needs no sandbox, VM, Docker, browser or server.
quick: .venv/dev-installed
	$(BIN)/python -m compileall -q -x examples scorer orchestrator
	$(BIN)/pytest -n 2 -m "not slow"

# The example systems are programs of their own, so mypy does not find them as modules.
lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	$(BIN)/mypy --no-namespace-packages scorer/blindscore/tasks/*/examples/*/*.py

setup: .venv/installed sandbox

sandbox:
	@sh scripts/install-bubblewrap.sh

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "blindrun needs Python 3.11 or later; name one with: make PYTHON=python3.12"; exit 1; }
	@$(PYTHON) -m venv .venv || \
		{ echo "On Debian and Ubuntu, first: sudo apt-get install python3-venv"; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed

# Needs uv. Add UPGRADE=--upgrade to move every pin.
pins:
	uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate $(UPGRADE) --output-file constraints.txt

schemas: .venv/installed
	$(BIN)/python -m blindrun.competition.config.schema schemas
