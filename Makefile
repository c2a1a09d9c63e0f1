PYTHON ?= python3
VENV ?= .venv
OLDEST ?= .venv-oldest
BIN = $(VENV)/bin

.PHONY: demo test test-oldest lint docs peers

demo: $(VENV)/ready
	$(BIN)/skts-impute demo

test: $(VENV)/ready
	$(BIN)/pytest -q -n auto --dist loadgroup

# The same tests on each lower bound in setup.cfg.
test-oldest:
	$(PYTHON) -m venv $(OLDEST)
	sed -n 's/^    \([^ ]*\)>=\([0-9.]*\).*/\1==\2/p' setup.cfg > $(OLDEST)/pins.txt
	$(OLDEST)/bin/pip install -q -r $(OLDEST)/pins.txt -e . hypothesis numpydoc polars pytest pytest-xdist
	$(OLDEST)/bin/pytest -q -n auto --dist loadgroup

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/ready
	$(BIN)/sphinx-build -q -W --keep-going docs site

# PyPOTS and tensorly, for the benchmarks only.
peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -q -r benchmarks/peers/requirements.txt

$(VENV)/ready: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e ".[dask,dev]"
	touch $@
