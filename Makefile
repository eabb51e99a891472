PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable

.PHONY: run demo test lint docs translations pins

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

# Rewrites the generated parts of the manual.
docs: .venv/dev.installed
	$(BIN)/cog -r -P --verbosity=1 -I docs -p 'from reference import *' .env.example docs/*.md

# Brings each catalogue up to date with the code. NEW=it also starts one for Italian.
translations: .venv/dev.installed
	$(BIN)/pybabel -q extract -k tr -k tr_n:1,2 -k tr_later -c Translators: -s --no-location -w 120 -o .venv/lorebot.pot bot adapters
	$(if $(NEW),$(BIN)/pybabel -q init -i .venv/lorebot.pot -l $(NEW) -w 120 -o bot/locales/$(NEW).po)
	for po in bot/locales/*.po; do \
		$(BIN)/pybabel -q update -i .venv/lorebot.pot -l $$(basename $$po .po) -o $$po -w 120 \
			--ignore-obsolete --ignore-pot-creation-date; \
	done

# Rewrites constraints.txt after a change of dependencies.
pins: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "lorebot needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12")'
	@echo "Installing lorebot into .venv. The first time takes about a minute."
	@$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	@$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/run.installed: pyproject.toml constraints.txt | $(BIN)/uv
	@$(INSTALL) '.[all]'
	@touch $@

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/uv
	@$(INSTALL) '.[all,dev]'
	@touch $@ .venv/run.installed
