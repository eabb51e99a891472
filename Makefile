PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --constraint constraints.txt --editable

.PHONY: run demo test lint pins

run: .venv/run.installed
	@$(BIN)/lorebot run

demo: .venv/run.installed
	@$(BIN)/lorebot demo

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites constraints.txt after a change of dependencies.
pins: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "lorebot needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12")'
	@echo "Making a Python environment in .venv"
	@$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	@echo "Installing uv, a fast package installer, into .venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/run.installed: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing lorebot and its packages into .venv. The first time takes about a minute."
	@$(INSTALL) '.[all]'
	@touch $@

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing lorebot, its packages and the development tools into .venv"
	@$(INSTALL) '.[all,dev]'
	@touch $@ .venv/run.installed
