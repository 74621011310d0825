PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
C_FILES := $(shell find core_c -name '*.[ch]')

.PHONY: build demo test lint docs format sanitize portability bench clean
.PHONY: wheel package versions windows windows-quick

build: $(VENV)/.runtime
	$(BIN)/python setup.py --quiet build_ext --inplace
	$(BIN)/python -m compileall -q layerkit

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

format: build $(VENV)/.lint
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format --quiet .
	$(BIN)/clang-format -i $(C_FILES)

docs: build $(VENV)/.docs
	$(BIN)/python -m docs.scripts.gather
	$(BIN)/zensical build --strict --clean

# Python itself is not instrumented, so the runtime is preloaded and its own leaks are not reported.
sanitize: $(VENV)/.test
	CFLAGS="-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all" \
	    LAYERKIT_BUILD_DIR=build/sanitize $(BIN)/python setup.py --quiet build \
	    --build-lib build/sanitize/lib --build-temp build/sanitize
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so)" ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	    LAYERKIT_POOL=off $(BIN)/pytest -q -n auto -o pythonpath="build/sanitize/lib ." tests/ops tests/graph \
	    --ignore tests/graph/xla --ignore tests/graph/test_devices.py --ignore tests/graph/repeatable

# Replays the op table's kernel calls on other builds. Needs clang, libomp-dev,
# gcc-aarch64-linux-gnu and qemu-user.
REPLAY = CFLAGS="-Werror $(2)" LAYERKIT_BUILD_DIR=build/$(1) $(BIN)/python setup.py --quiet build_replay
portability: build $(VENV)/.test
	$(BIN)/python -m tests.ops.record_calls build/calls.bin
	CC=clang $(call REPLAY,clang) && build/clang/replay build/calls.bin
	LAYERKIT_OPENMP=off $(call REPLAY,strict) && build/strict/replay build/calls.bin
	$(call REPLAY,wide,-O1 -DLK_SIXTEEN_LANES -Wno-psabi) && build/wide/replay build/calls.bin
	CC=aarch64-linux-gnu-gcc $(call REPLAY,aarch64)
	qemu-aarch64 -L /usr/aarch64-linux-gnu build/aarch64/replay build/calls.bin

# These need micromamba, and the last two Wine and MinGW too. TESTS narrows what pytest runs.
wheel: $(VENV)/.package
	BIN=$(BIN) scripts/linux_wheel.sh

package: wheel
	BIN=$(BIN) scripts/package.sh

versions: wheel
	BIN=$(BIN) scripts/versions.sh oldest -n auto $(TESTS)
	BIN=$(BIN) scripts/versions.sh newest -n auto $(TESTS)

windows: build $(VENV)/.test $(VENV)/.package
	BIN=$(BIN) scripts/windows.sh -n auto $(TESTS)

windows-quick: TESTS = tests/native/test_system.py tests/native/test_pool.py tests/ops/test_table.py \
    tests/checkpoint/test_sharing.py tests/checkpoint/test_other_systems.py
windows-quick: windows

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

$(VENV)/.test $(VENV)/.lint $(VENV)/.docs $(VENV)/.package: $(VENV)/.%: $(VENV)/.runtime
	$(BIN)/pip install --quiet --no-build-isolation --editable ".[$*]"
	touch $@
