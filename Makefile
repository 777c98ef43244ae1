PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup test lint lock clean

setup: .venv/installed  ## Make the virtual environment and compile the kernels
	@$(BIN)/python setup.py --quiet build_ext --inplace

.venv/installed: requirements.lock pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	test -x $(BIN)/motifd || $(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

test: setup
	$(BIN)/pytest --quiet --numprocesses auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint kernels
	$(BIN)/mypy --strict

lock:  ## Pin the dependencies again; needs uv
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.lock

clean:
	rm -rf .venv build dist src/*.egg-info
	find kernels -name '*.so' -delete
