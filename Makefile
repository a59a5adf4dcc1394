PYTHON ?= python3
BIN = .venv/bin
# One version for tests and peers alike. Where a CPU build of it is at hand, pip takes that.
TORCH = torch==2.13.0

.PHONY: demo test lint extras peers

demo: .venv/installed
	$(BIN)/gistmap gaps examples/inbox.csv examples/articles --thread ticket --author author \
		--role role --time created --out demo --fresh
	$(BIN)/gistmap teach demo examples/inbox-review.csv
	@echo "Open demo/report.html"

# Idle threads would spin, and take the other process's core.
test: .venv/installed-dev
	OPENBLAS_THREAD_TIMEOUT=4 OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Without these, the tests of the extras skip.
extras: .venv/installed-dev
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[torch,dask,mcp,spss]'

# topmost asks for torchvision, which it doesn't use and which would replace PyTorch's CPU build.
peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install $(TORCH)
	.venv-peers/bin/pip install bertopic bm25s pystemmer gensim
	.venv-peers/bin/pip install --no-deps topmost fastopic

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
