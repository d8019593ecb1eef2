PYTHON ?= python3
BIN := .venv/bin

.PHONY: build lint test test-without-landlock test-full bench

build: .venv/installed
	$(BIN)/gradework build

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	PYTHONPATH=student_template $(BIN)/python -m hwkit.student.packages --constraint constraints.txt torch
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@# Compile on all cores, and only what is imported. As with pip, a file that does not compile is no error.
	$(BIN)/python -W ignore -m compileall -qq -j0 -x '/tests/|/transformers/models/' .venv/lib || true
	touch $@

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	@# All that is imported is declared, and all that is declared is used. The grader needs nothing of the dev extra.
	$(BIN)/deptry . tests
	$(BIN)/deptry autograder --optional-dependencies-dev-groups dev --ignore DEP002
	$(BIN)/mypy

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

test-without-landlock: .venv/installed
	$(BIN)/python tests/without_landlock.py $(MAKE) test

test-full: .venv/installed
	$(BIN)/pytest -m full --numprocesses 2

bench: .venv/installed
	$(BIN)/python -m bench
