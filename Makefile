# A sourced ROS 2 works only with the system's Python and needs its packages.
ifdef AMENT_PREFIX_PATH
PYTHON ?= /usr/bin/python3
VENV_FLAGS := --system-site-packages
EXTRA := test-with-ros
endif
PYTHON ?= python3
EXTRA ?= test
WORLD ?= dunes
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
# Not run again with indices checked: what has no kernel of the engine's, and long runs of those that other tests reach.
NOT_BOUNDED := description host jit test_standard_benchmarks.py test_validation.py
OLDEST ?= .venv-oldest

.PHONY: setup run test test-wide test-oldest docs benchmark validate

setup: .venv/installed

# With no PYTHONPATH, pip does not count on a sourced ROS 2's xacro, which a later shell may lack.
.venv/installed: setup.py
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV_FLAGS) .venv
	touch .venv/COLCON_IGNORE
	PYTHONPATH= $(BIN)/python -m pip install --editable '.[$(EXTRA)]'
	-$(BIN)/python -m sim_ros.install_cyclone
	touch $@

run: setup
	$(BIN)/grouser run $(WORLD) $(ARGS)

test: setup
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy
	$(BIN)/lint-imports --no-cache
	$(PYTEST)
	GROUSER_CHECK_BOUNDS=1 $(PYTEST) test/core $(addprefix --ignore test/core/,$(NOT_BOUNDED))

# What is computed in vector lanes, at the width of x86-64, whatever this processor's.
test-wide: setup
	GROUSER_LANES=8 $(PYTEST) test/core/grains test/core/terrain test/core/sensors test/test_stored.py

docs: setup
	$(BIN)/python -m mkdocs build --strict

# The suite on the oldest version that setup.py admits of each library that Grouser needs. The tests' own tools are then
# added without moving any of those. For some tests only: make test-oldest ARGS=test/tools
test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/python -m pytest $(or $(ARGS),--numprocesses auto --maxprocesses 4 --dist loadfile)

$(OLDEST)/installed: setup.py
	$(PYTHON) -m venv --clear $(OLDEST)
	touch $(OLDEST)/COLCON_IGNORE
	$(OLDEST)/bin/python -m pip install --quiet uv
	$(OLDEST)/bin/uv pip compile --quiet --python $(OLDEST) --resolution lowest-direct setup.py -o $(OLDEST)/oldest.txt
	$(OLDEST)/bin/uv pip install --python $(OLDEST) --constraint $(OLDEST)/oldest.txt --editable '.[test]'
	-$(OLDEST)/bin/python -m sim_ros.install_cyclone
	touch $@

benchmark: setup
	$(BIN)/python -m pip install --editable '.[benchmark]'
	$(BIN)/python -m benchmarks.speed $(if $(ROBOTS),--robots '$(ROBOTS)')
	$(BIN)/python -m benchmarks.checks $(if $(ROBOTS),--robots '$(ROBOTS)')
	$(BIN)/python -m benchmarks.engines $(if $(ROBOTS),--robots '$(ROBOTS)')
	$(BIN)/python -m benchmarks.long_drive $(if $(ROBOTS),--robots '$(ROBOTS)')

validate: setup
	$(BIN)/python -m benchmarks.soil $(if $(MEASUREMENTS),--measurements '$(MEASUREMENTS)')
