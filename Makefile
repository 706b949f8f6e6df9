BIN := .venv/bin
VERSION := $(shell cat .python-version)

.PHONY: demo test lint docs install

demo: .venv/installed
	$(BIN)/automl-elm tune examples/penguins.csv

test: install
	$(BIN)/pytest -q -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/mkdocs build --strict --quiet

install: .venv/installed-dev

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable ".[dev]"
	@touch $@ .venv/installed

# `python3` may be newer than ONNX Runtime has builds for. PYTHON names a place to look first.
.venv/pyvenv.cfg: .python-version
	@for python in "$(PYTHON)" python$(VERSION) python3 \
	  "$$(uv python find --system $(VERSION) 2>/dev/null)" \
	  "$$(PYENV_VERSION=$(VERSION) pyenv which python 2>/dev/null)"; do \
	  case "$$("$$python" --version 2>/dev/null)" in \
	    "Python $(VERSION)."*) exec "$$python" -m venv --clear .venv ;; \
	  esac; \
	done; \
	echo "Install Python $(VERSION), for example with: uv python install $(VERSION)" >&2; exit 1
