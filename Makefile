# Each target sets up what it needs in .venv. Choose the interpreter with PYTHON=python3.12 and
# pass options with ARGS, as in: make bench ARGS="--suites predict --threads 4"

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
CYTHON := $(shell find boostcore -name '*.pyx' -o -name '*.pxd')
HEADERS := $(shell find boostcore -name '*.h')
# pip hides the notice that setup.py prints.
HAS_OPENMP := from boostcore.engine.runtime.threads import has_openmp; raise SystemExit(not has_openmp())
LEVELS := $(if $(filter test build-all,$(MAKECMDGOALS)),all,native)
SERIAL_NOTICE := NOTICE: this compiler has no OpenMP, so boostcore will run on one thread.

# Every floor that pyproject.toml declares, the oldest onnxruntime that the docs name, and table
# libraries of the same age. tests/docs/test_floors.py checks that these lists are complete.
OLDEST_BUILD := Cython==3.1.0 numpy==2.0.0 setuptools==77.0.1
OLDEST := narwhals==2.0.0 numpy==1.26.1 scikit-learn==1.6.0 scipy==1.11.1 threadpoolctl==3.5.0 \
	tqdm==4.66.0 jinja2==3.1.0 matplotlib==3.8.0 onnx==1.16.0 dask==2025.5.0 onnxruntime==1.24.1 \
	Cython==3.1.0 setuptools==77.0.1 pandas==2.1.4 polars==1.0.0 pyarrow==14.0.2 shap==0.47.2

TOOLCHAIN := pytest matplotlib shap mlflow optuna optuna-integration flaml skforecast imbalanced-learn

CLANG ?= clang
ARM_TESTS := tests/engine tests/model tests/released
# Such as cpython-314, to give each interpreter a folder of its own.
PYTHON_TAG = $(shell $(PYTHON) -c 'import sys; print(sys.implementation.cache_tag + sys.abiflags)')

.PHONY: demo test test-oldest test-toolchain test-arm test-clang test-python test-wheel \
	test-git-install sanitize lint bench build build-all clean

demo: build
	$(BIN)/python examples/demo.py
	$(BIN)/python examples/moons.py build/moons.png

test: build-all
	$(BIN)/python -m pytest $(ARGS)

# The modules must be built against NumPy 2. pip builds them before it installs the older NumPy.
test-oldest:
	python3.11 -m venv build/oldest
	build/oldest/bin/pip install --quiet $(OLDEST_BUILD)
	build/oldest/bin/pip install --quiet --no-build-isolation --editable '.[dev]' $(OLDEST)
	build/oldest/bin/python -m pytest $(ARGS)

# These tools are large and pin older libraries, so they get an environment of their own.
test-toolchain:
	$(PYTHON) -m venv build/toolchain
	build/toolchain/bin/pip install --quiet --editable . $(TOOLCHAIN)
	build/toolchain/bin/python -m boostcore -m pytest tests/toolchain $(ARGS)

# These three build a copy of the checkout under build/, and later compile only what has changed.
test-arm:
	PYTHON=$(PYTHON) .ci/test-arm $(or $(ARGS),$(ARM_TESTS))

test-clang:
	CC=$(CLANG) .ci/test-python $(PYTHON) build/clang $(ARGS)

test-python:
	.ci/test-python $(PYTHON) build/$(PYTHON_TAG) $(ARGS)

test-wheel: $(VENV)/installed
	rm -rf build/dist
	$(BIN)/python -m build --quiet --outdir build/dist
	$(BIN)/python .ci/check_distributions.py build/dist
	$(BIN)/python tools/check_install.py --release-tests build/dist/*.whl

# pip clones the repository, so this checks the last commit.
test-git-install:
	$(PYTHON) tools/check_install.py 'git+file://$(CURDIR)'

sanitize: build
	.ci/sanitize $(BIN)/python $(ARGS)

# cython-lint looks for pycodestyle on the PATH.
lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(CYTHON)
	$(BIN)/mypy

bench: build $(VENV)/peers
	$(BIN)/python -m bench $(ARGS)

# build compiles only this machine's SIMD level. The tests compare the levels, so they need all.
# A second make sees the stamp that a fresh install leaves, and so does not compile twice.
build build-all: $(VENV)/installed
	@$(MAKE) --silent $(VENV)/$(LEVELS)-built

clean:
	rm -rf $(VENV) build dist boostcore.egg-info
	find boostcore -name '*.so' -delete
	find boostcore -name __pycache__ -prune -exec rm -r {} +
	find boostcore -type d -empty -delete

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# The editable install compiles every module, so it counts as a build too.
$(VENV)/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing the dependencies and compiling boostcore. This takes a few minutes."
	BOOSTCORE_BUILD=$(LEVELS) $(PIP_INSTALL) --editable '.[dev]'
	@$(BIN)/python -c '$(HAS_OPENMP)' || echo '$(SERIAL_NOTICE)'
	@touch $@ $(VENV)/$(LEVELS)-built $(VENV)/native-built

$(VENV)/%-built: setup.py $(CYTHON) $(HEADERS)
	@echo "Compiling what changed."
	BOOSTCORE_BUILD=$* $(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@ $(VENV)/native-built

$(VENV)/peers: pyproject.toml | $(VENV)/installed
	BOOSTCORE_BUILD=native $(PIP_INSTALL) --editable '.[bench]'
	@touch $@
