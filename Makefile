# The everyday commands. CMake does the building; pass it options in CMAKE_FLAGS.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
VENV := .venv
PYTHON := $(VENV)/bin/python
BENCH_PYTHON := bench/.venv/bin/python

export LOCHAN_COMMAND := $(abspath $(BUILD))/lochan

# CMake reads the variable only in a new build folder, so a folder keeps its generator.
configure = $$(command -v ninja >/dev/null && echo env CMAKE_GENERATOR=Ninja) \
    cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) --parallel $(JOBS)

C_FILES = $(shell find include src python tests fuzz examples -name '*.[ch]')

.PHONY: coverage fuzz soak staged install deb wheel test-packages all demo test test-peers test-services services bench lint format clean \
    build-packages python-packages package lint-format lint-tidy lint-python lint-layers
.NOTPARALLEL:

all:
	$(configure)
	$(compile) --target lochan lochan_shared lochan_static

demo: build-packages all
	rm -rf $(BUILD)/demo
	examples/demo.sh $(BUILD)/demo

test: package $(VENV)/tests.installed
	$(configure) -DLOCHAN_TESTS=ON
	$(compile)
	cd $(BUILD) && ctest --parallel $(JOBS) --output-on-failure
	$(PYTHON) -m pytest -q tests/python $(PYTEST_FLAGS)

soak: python-packages
	$(configure) -DLOCHAN_TESTS=ON
	$(compile) --target test_simulation test_sweeps test_damage
	LOCHAN_STRIDE=1 $(BUILD)/tests/c/test_damage
	LOCHAN_STRIDE=1 $(BUILD)/tests/c/test_sweeps
	LOCHAN_HISTORIES=100000 $(BUILD)/tests/c/test_simulation

fuzz:
	scripts/install-packages build fuzz
	cmake -S . -B $(BUILD)/fuzzing -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang \
	    -DCMAKE_BUILD_TYPE=Debug -DLOCHAN_SANITIZE=address,undefined -DLOCHAN_FUZZ=ON
	cmake --build $(BUILD)/fuzzing --parallel $(JOBS) --target fuzzer replay
	FUZZ_JOBS=$(JOBS) fuzz/run $(BUILD)/fuzzing $(FUZZ_TARGETS)

coverage: $(VENV)/coverage.installed
	PATH=$(abspath $(VENV))/bin:$$PATH scripts/coverage $(BUILD)/coverage

test-peers: package $(VENV)/peers.installed
	$(PYTHON) -m pytest -q -o faulthandler_timeout=1200 tests/peers/test_cluster_*.py $(PYTEST_FLAGS)
	$(PYTHON) -m pytest -q -o faulthandler_timeout=1200 tests/peers \
	    --ignore-glob '*/test_cluster_*' $(PYTEST_FLAGS)

test-services: package services $(VENV)/tests.installed
	$(configure) -DLOCHAN_TESTS=ON
	$(compile) --target test_store_contract
	$(PYTHON) -m pytest -q tests/services $(PYTEST_FLAGS)

test-packages: deb wheel $(VENV)/tests.installed
	$(PYTHON) -m pytest -q -o faulthandler_timeout=1800 tests/packages $(PYTEST_FLAGS)

bench: package bench/.venv/installed
	$(BENCH_PYTHON) bench/run.py $(BENCH_FLAGS)

lint: lint-layers lint-format lint-python lint-tidy

lint-layers:
	scripts/check-layers

lint-format:
	scripts/install-packages lint
	@clang-format --dry-run --Werror $(C_FILES)

lint-python: $(VENV)/tests.installed
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

# A build folder of its own, so that clang-tidy sees clang's flags. Nothing is compiled there.
lint-tidy:
	scripts/install-packages build test lint
	cmake -S . -B $(BUILD)/tidy --log-level=WARNING -DCMAKE_C_COMPILER=clang \
	    -DCMAKE_BUILD_TYPE=Debug -DLOCHAN_TESTS=ON
	@echo $(filter %.c,$(C_FILES)) | xargs -n 8 -P $(JOBS) \
	    clang-tidy --quiet -p $(BUILD)/tidy --extra-arg=-fno-caret-diagnostics

format: $(VENV)/tests.installed
	scripts/install-packages lint
	@clang-format -i $(C_FILES)
	$(PYTHON) -m ruff check --fix-only
	$(PYTHON) -m ruff format

clean:
	rm -rf $(BUILD)

# ---- Packages, which go to dist ----

install: staged
	cmake --install $(BUILD) --prefix $(PREFIX)

deb: staged
	scripts/install-packages packages
	rm -f dist/*.deb
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/deb
	mkdir -p dist && mv $(BUILD)/deb/*.deb dist

# The sdist too. The wheel is built from it, and then given the libraries that it links.
wheel: $(VENV)/packaging.installed
	rm -rf $(BUILD)/wheel dist/*.whl dist/*.tar.gz
	$(PYTHON) -m build --outdir $(BUILD)/wheel
	PATH=$(abspath $(VENV))/bin:$$PATH auditwheel repair --wheel-dir dist $(BUILD)/wheel/*.whl
	mv $(BUILD)/wheel/*.tar.gz dist

staged:
	$(configure)
	$(compile) --target staged

# ---- Set-up ----

build-packages:
	scripts/install-packages build

python-packages:
	scripts/install-packages build test

services:
	scripts/install-packages services
	scripts/install-services

# The command, and the Python package in $(BUILD)/python.
package: python-packages
	$(configure)
	$(compile) --target lochan python

$(VENV)/tests.installed: tests/requirements.txt | python-packages
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --no-compile -r $<
	touch $@

# Spark gives a Python worker ten seconds to start, so what those import is compiled now.
$(VENV)/peers.installed: tests/peers/requirements.txt $(VENV)/tests.installed
	scripts/install-packages peers
	$(PYTHON) -m pip install --quiet --no-compile -r $<
	$(PYTHON) -m compileall -q -j $(JOBS) -x /tests/ \
	    $(addprefix $(VENV)/lib/*/site-packages/,pyspark pyarrow pandas numpy)
	$(PYTHON) tests/peers/delta_spark.py
	touch $@

$(VENV)/coverage.installed: tests/coverage-requirements.txt $(VENV)/tests.installed
	$(PYTHON) -m pip install --quiet --no-compile -r $<
	touch $@

$(VENV)/packaging.installed: packaging/requirements.txt $(VENV)/tests.installed
	scripts/install-packages packages
	$(PYTHON) -m pip install --quiet --no-compile -r $<
	touch $@

# Delete the folder to move to newer peers.
bench/.venv/installed: bench/requirements.txt | python-packages
	python3 -m venv bench/.venv
	scripts/install-packages peers
	$(BENCH_PYTHON) -m pip install --quiet --upgrade -r $<
	$(BENCH_PYTHON) tests/peers/delta_spark.py
	touch $@
