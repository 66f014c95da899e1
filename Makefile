PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
GENERATED ?= emulator/runtime/generated

.PHONY: demo test test-all lint proto reference

demo: $(INSTALLED)
	$(BIN)/gossip-emu run experiments/demo.yaml

test: $(INSTALLED)
	$(BIN)/pytest -m "not slow"

test-all: $(INSTALLED)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

proto: $(INSTALLED)
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=$(GENERATED) --pyi_out=$(GENERATED) gossip.proto

reference: $(INSTALLED)
	$(BIN)/python docs/write_reference.py

# pip byte-compiles what it installs, which halves the time that an actor takes to start.
$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -q emulator
	touch $@
