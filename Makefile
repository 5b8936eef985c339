PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin

.PHONY: run test quick lint bench gpu-check samples

run: .venv/.installed
	$(BIN)/fairviz serve $(DATA)

test: .venv/.dev
	$(BIN)/python -m benchmarks.driving || $(BIN)/playwright install --with-deps chromium || true
	$(BIN)/pytest -n $(WORKERS)

quick: .venv/.dev
	$(BIN)/pytest -n $(WORKERS) -m "not slow and not browser"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/pip install -e ".[bench]"
	$(BIN)/python -m benchmarks $(DATA)

# Installs nothing: it uses the Python that is there, so that it runs on an offline machine.
gpu-check:
	$(PYTHON) -m pytest tests/test_compute.py
	$(PYTHON) -m benchmarks.device

samples: .venv/.installed
	$(BIN)/pip install -e ".[samples]"
	$(BIN)/python scripts/build_samples.py

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	sh scripts/install_torch.sh $(BIN)/python
	$(BIN)/pip install -e .
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install -e ".[dev]"
	touch $@
