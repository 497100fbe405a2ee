PYTHON ?= python3
BIN := .venv/bin
COMMA := ,
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-slow lint

demo: .venv/has-local
	$(BIN)/unanchor run demo

WORKERS ?= auto
test: .venv/has-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal

# Downloads SmolLM2, starts Ray on loopback, and needs Chromium on the PATH.
SLOW ?= model or browser or cluster
test-slow: .venv/has-ray
	$(BIN)/pytest -m "$(SLOW)"

lint: .venv/has-ray
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "unanchor needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.12 demo")'
	$(PYTHON) -m venv .venv

.venv/has-local: EXTRAS := local
.venv/has-dev: EXTRAS := local,dev
.venv/has-ray: EXTRAS := local,dev,ray
.venv/has-local .venv/has-dev .venv/has-ray: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. The first time takes a few minutes, mostly for torch."
	$(INSTALL) ".[$(EXTRAS)]"
	@touch $(addprefix .venv/has-,$(subst $(COMMA), ,$(EXTRAS)))
