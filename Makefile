PYTHON ?= python3.11
BIN := .venv/bin

.PHONY: setup demo test lint wheel

setup: .venv/installed

.venv/installed: pyproject.toml uv.lock
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
	.tools/bin/uv sync --frozen --python .tools/bin/python
	touch $@

demo: setup
	$(BIN)/rumorwatch demo

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: setup
	.tools/bin/uv build --wheel
