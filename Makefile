PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# What `make compare` measures: two commits, and a regular expression for the benchmarks.
BASE ?= main
NEW ?= HEAD
BENCH ?=
RANGE ?= main~10..main
# What `make versions` gives to pytest.
TESTS ?= -n auto --dist worksteal

# asv runs its benchmarks in another folder.
ifdef SEGBENCH_DATA
override export SEGBENCH_DATA := $(shell cd "$(SEGBENCH_DATA)" && pwd)
endif

.PHONY: run deep test lint smoke versions compare history ratios reports

run: $(VENV)/.core  ## the quick offline suite, into results/
	$(BIN)/segbench run

deep: $(VENV)/.deep  ## install PyTorch (several GB), without which the tests of the networks skip

test: lint  ## everything that CI checks, which runs `make deep test`
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal
	$(MAKE) smoke

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

smoke: $(VENV)/.asv  ## every asv benchmark once, with no assertion on time
	$(BIN)/asv run --python=same --quick --show-stderr

versions: $(VENV)/.dev  ## the tests under the lowest and the newest versions that pyproject.toml allows
	for end in lowest-direct highest; do \
		$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)/$$end && \
		$(BIN)/uv pip install --quiet --python $(VENV)/$$end --resolution $$end --editable '.[dev,peers,cluster]' && \
		OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(VENV)/$$end/bin/pytest $(TESTS) || exit; \
	done

# Errors are exact, so the second step holds them to a tighter factor than times and memory.
compare: $(VENV)/.asv  ## fail if NEW is slower, larger or less accurate than BASE
	$(BIN)/asv continuous --factor 1.5 --interleave-rounds --show-stderr --bench '$(BENCH)' $(BASE) $(NEW)
	! $(BIN)/asv compare --factor 1.05 --only-changed $(BASE) $(NEW) | grep '^| + .*\.track_'

history: $(VENV)/.asv  ## measure the commits in RANGE, and write their history to .asv/html
	$(BIN)/asv run --skip-existing-successful --bench '$(BENCH)' $(RANGE) || [ $$? = 2 ]
	$(BIN)/asv publish

ratios: $(VENV)/.dev  ## the tables of docs/performance.md
	for script in benchmarks/ratios/*.py; do \
		$(BIN)/python -m benchmarks.ratios.$$(basename $$script .py) || exit; \
	done

reports: $(VENV)/.deep  ## regenerate reports/; needs SEGBENCH_DATA
	$(BIN)/python reports/regenerate.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev,peers,cluster]'
	touch $@ $(VENV)/.core

# Few of these libraries' modules are ever imported, so compiling them all would be wasted.
$(VENV)/.deep: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[deep]'
	touch $@

$(VENV)/.asv: $(VENV)/.dev
	$(BIN)/asv machine --yes
	touch $@
