PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint docs peers

demo: $(VENV)/ready
	$(BIN)/skts-impute demo

test: $(VENV)/ready
	$(BIN)/pytest -q -n auto --dist loadgroup

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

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
