PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
C_FILES := $(shell find core_c -name '*.[ch]')

.PHONY: build demo test lint format bench clean

build: $(VENV)/.runtime
	$(BIN)/python setup.py --quiet build_ext --inplace

demo: build
	$(BIN)/python examples/quickstart.py

test: build $(VENV)/.test
	$(BIN)/python -m pytest -q -n auto

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	CFLAGS=-Werror LAYERKIT_BUILD_DIR=build/strict $(BIN)/python setup.py --quiet build_ext -b build/strict

format: $(VENV)/.lint
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format --quiet .
	$(BIN)/clang-format -i $(C_FILES)

bench: build
	$(BIN)/python -m benchmarks

clean:
	rm -rf build dist layerkit/native/*.so

# The editable install compiles into build/, so `build` has nothing left to do after it.
$(VENV)/.runtime: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "setuptools>=77" cffi
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: $(VENV)/.runtime
	$(BIN)/pip install --quiet --no-build-isolation --editable ".[$*]"
	touch $@
