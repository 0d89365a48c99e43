PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# Tests start the gate hundreds of times, and without bytecode each start compiles it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint lint-workflows test-container test-real bench bench-apps bench-confirm generated pin
.PHONY: coverage mutants test-apps test-host test-slow

demo: .venv/has-gate
	$(BIN)/toolcall-gate demo

test: .venv/has-test
	$(BIN)/pytest -q -n auto --dist loadgroup -m "not slow"

test-slow: .venv/has-test
	$(BIN)/pytest -q -n auto --dist loadgroup -m slow

# Apps on real frameworks, which have an environment of their own. Needs Node 20 or later.
test-apps: .venv/has-test tests/apps/.venv/installed tests/apps/node_modules/.package-lock.json
	$(BIN)/pytest -q -n auto tests/apps/test_frameworks.py

tests/apps/.venv/installed: tests/apps/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --no-deps -r $<
	touch $@

tests/apps/node_modules/.package-lock.json: tests/apps/package-lock.json
	cd tests/apps && npm ci --ignore-scripts --no-audit --no-fund

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Counts only what runs in pytest's own processes, and not in the programs that tests start.
coverage: .venv/has-test .venv/has-coverage
	$(BIN)/pytest -q -n auto --dist loadgroup --cov=gate --cov-branch --cov-report=term-missing:skip-covered

# [ONLY=verdict or ONLY=verdict/rules] [WORKERS=2] make mutants
mutants: .venv/has-test .venv/has-mutants
	$(BIN)/python scripts/mutants.py $(ONLY)

# Needs actionlint on the PATH.
lint-workflows: .venv/has-lint
	PATH="$(CURDIR)/$(BIN):$$PATH" sh scripts/lint-workflows.sh

CONTAINER_RUNNER ?= scripts/docker-runner.sh
test-container: .venv/has-test
	CONTAINER_RUNNER="$(abspath $(CONTAINER_RUNNER))" $(BIN)/pytest -q tests/end_to_end/test_container.py

# The host Action's steps, with the real install.
test-host: .venv/has-test
	HOST_INSTALL=1 $(BIN)/pytest -q tests/end_to_end/test_host_action.py

generated: .venv/has-gate
	$(BIN)/python scripts/generate.py

# LLM_BASE_URL=http://127.0.0.1:8080/v1 [LLM_MODEL=name] [LLM_API_KEY=key] make test-real
test-real: .venv/has-gate
	PATH="$(CURDIR)/$(BIN):$$PATH" sh scripts/real-model.sh

bench: .venv/has-gate
	$(BIN)/python benchmarks/speed.py

bench-apps: .venv/has-test
	$(BIN)/python benchmarks/apps.py

bench-confirm: .venv/has-gate
	$(BIN)/python benchmarks/confirm.py

# The dependencies of the image and of the host Action. Needs uv.
pin:
	uv pip compile -q --generate-hashes --no-header --no-annotate --python-version 3.11 \
	  --universal pyproject.toml -o requirements.txt
	uv pip compile -q --generate-hashes --no-header --no-annotate --python-version 3.11 \
	  --universal --extra mcp -c requirements.txt -c host/constraints.txt pyproject.toml \
	  -o host/requirements.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-gate: pyproject.toml | $(BIN)/python
	$(INSTALL) -e . && touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(INSTALL) -e '.[$*]' && touch $@
