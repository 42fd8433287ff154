# Needs only Python (3.11.5 or later) and make.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
SOURCES := $(sort $(shell find agents app evals graph sandbox tasks -type f -not -path '*/__pycache__/*'))
# mypy and import-linter follow the folder mapping only in a strict editable install, which links each
# file. The stamp is named after the list of files, so adding or removing one installs again.
LINKED := .venv/linked-$(firstword $(shell echo $(SOURCES) | cksum))

.PHONY: install demo test lock

install: $(LINKED)

demo: install
	$(BIN)/acqforge discover goldstein-price --minutes 4

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4

# Pins what is installed. Edit a pin, `make install`, test, and then run this to pin the rest to match.
lock: install
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(LINKED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	rm -rf build/__editable__.acqforge-*
	$(PIP) --editable '.[dev]' --config-settings editable_mode=strict
	rm -f .venv/linked-*
	touch $@
