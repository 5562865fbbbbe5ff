PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# Compiling every installed module would double the install, so each is compiled at its first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: repro test test-slow test-gpu lint install

# The work of `dvc repro`, several stages at a time.
repro: install
	"$(BIN)/nlibias" run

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
	"$(BIN)/python" -m pip install --quiet --no-compile -r requirements.txt -e ".[study]"
	touch $@
