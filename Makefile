PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench setup demo test crash-test fuzz lint lock clean

setup: .venv/compiled  ## Make the virtual environment and compile the kernels
	@$(BIN)/python -m compileall -q clients daemon kernels store src/motifd/*.py

.venv/installed: requirements.lock pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	touch $@

# The first install compiles the kernels. After that, only what has changed is compiled.
.venv/compiled: .venv/installed setup.py $(shell find kernels -name '*.pyx' -o -name '*.pxd')
	@echo "Compiling the kernels, which takes about a minute the first time"
	@if test -x $(BIN)/motifd; then $(BIN)/python setup.py --quiet build_ext --inplace; \
	else $(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .; fi
	@touch $@

demo: setup  ## Play a story through a daemon of its own, with the live page
	@$(BIN)/python examples/demo

test: setup
	$(BIN)/pytest --quiet --numprocesses 3 --dist worksteal

crash-test: setup  ## Kill the daemon, the broker and the feeders 1,000 times
	$(BIN)/python -m tests.ops.storm --kills 1000

# Needs GCC. Python itself is not instrumented, so the runtime is preloaded.
SANITIZED := PYTHONPATH=$(CURDIR)/build/fuzz/lib PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
	UBSAN_OPTIONS=print_stacktrace=1 LD_PRELOAD=$$(gcc -print-file-name=libasan.so)
FUZZ_SECONDS ?= 300
FUZZ_EXAMPLES ?= 300

fuzz: setup  ## Fuzz the bias parser, the decoders and the kernels, under ASan and UBSan
	MOTIFD_CFLAGS="-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all" \
		$(BIN)/python setup.py --quiet build --build-base build/fuzz --build-lib build/fuzz/lib
	$(SANITIZED) $(BIN)/python -m tests.ops.fuzz --seconds $(FUZZ_SECONDS)
	$(SANITIZED) HYPOTHESIS_PROFILE=thorough HYPOTHESIS_EXAMPLES=$(FUZZ_EXAMPLES) \
		$(BIN)/pytest --quiet --capture=sys --timeout=0 -m hypothesis tests/kernels tests/records

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint kernels
	$(BIN)/mypy --strict

bench: setup .venv/peers  ## Run the short benchmarks, or those named: make bench SUITES=matrix
	$(BIN)/python -m benchmarks $(SUITES)

# pycspade builds only with the Cython that is already installed.
.venv/peers: .venv/installed
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --no-build-isolation --group bench
	touch $@

lock:  ## Pin the dependencies again; needs uv
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.lock

clean:
	rm -rf .venv build dist src/*.egg-info
	find kernels -name '*.so' -delete
