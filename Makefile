PYTHON ?= python3
BIN := .venv/bin

.PHONY: build install lint quick-tests test test-without-landlock test-full bench

INSTALL := $(BIN)/pip install --no-compile --constraint constraints.txt
# Compile on all cores, and only what is imported. As with pip, a file that does not compile is no error.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j0 -x '/tests/|/transformers/models/' .venv/lib || true

build: .venv/can-build
	@echo "==> Building the zips"
	$(BIN)/gradework build

install: .venv/can-build

.venv/can-build: pyproject.toml constraints.txt
	@echo "==> Installing Gradework and torch into .venv"
	$(PYTHON) -m venv .venv
	PYTHONPATH=student_template $(BIN)/python -m hwkit.student.packages --constraint constraints.txt torch
	$(INSTALL) --editable .
	@echo "==> Compiling the libraries, which takes about half a minute"
	@$(COMPILE)
	@touch $@

.venv/installed: .venv/can-build
	@echo "==> Installing the linters, the experiments' packages and the oracles"
	$(INSTALL) --quiet --editable '.[dev]'
	@$(COMPILE)
	@touch $@

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	@# All that is imported is declared, and all that is declared is used. The grader needs nothing of the dev extra.
	$(BIN)/deptry . tests
	$(BIN)/deptry autograder --optional-dependencies-dev-groups dev --ignore DEP002
	$(BIN)/mypy

quick-tests: .venv/installed
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

# Side by side, since the linters would leave a core idle.
test: .venv/installed
	$(MAKE) --no-print-directory --jobs 2 lint quick-tests

test-without-landlock: .venv/installed
	$(BIN)/python tests/without_landlock.py $(MAKE) test

test-full: .venv/installed
	$(BIN)/pytest -m full --numprocesses 2

bench: .venv/installed
	$(BIN)/python -m bench
