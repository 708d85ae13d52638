# Every target makes its own virtual environment on first use.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint format bench

demo: .venv/has-compiler,measure
	$(BIN)/edge-rbf demo

test: .venv/has-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: .venv/has-lint .venv/has-test
	$(BIN)/ruff format
	git ls-files '*.c' '*.h' '*.cpp' '*.ino' ':!tests/fixtures' | xargs $(BIN)/clang-format -i

bench: .venv/has-bench
	$(BIN)/python -m benchmarks

.venv/has-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
