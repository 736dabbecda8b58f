# Needs Python 3.11 or newer. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
RUNTIME := src/graphsink/runtime

.PHONY: demo test bench lint

demo: .venv/installed-demo
	$(BIN)/python examples/similarity.py

test: .venv/installed-test
	$(BIN)/python -m pytest -n auto $(ARGS)

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Installing also builds the C runtime, so it is repeated when that is stale or gone.
.venv/installed-%: pyproject.toml hatch_build.py $(wildcard $(RUNTIME)/native/*) \
		$(if $(wildcard $(RUNTIME)/libgraphsink.so),,missing-runtime) | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

.PHONY: missing-runtime
missing-runtime:
