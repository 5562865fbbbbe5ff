PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: repro test test-slow test-gpu lint install

repro: install
	"$(BIN)/dvc" repro

test: install
	"$(BIN)/pytest" -n 2 --dist loadscope -m "not slow and not gpu"

test-slow: install
	"$(BIN)/pytest" -n 2 --dist loadscope -m slow

# It installs nothing, since a GPU node may have no network. It uses .venv if there is one.
test-gpu:
	HF_HUB_OFFLINE=1 $(PYTHON) -m pytest tests/devices -m gpu -rsP

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/mypy" pipeline/__main__.py
	"$(BIN)/lint-imports"

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "nlibias needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet -r requirements.txt -e .
	touch $@
