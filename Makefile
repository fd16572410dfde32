# `make demo` and `make test` work on a bare Debian 12 or Ubuntu machine: they install what is
# missing with apt, and keep Python packages in .venv.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
MXNET_VENV := build/mxnet
SYSROOT := $(CURDIR)/build/arm64-sysroot
FUZZ_SECONDS ?= 300
# As CMake's HEADRACE_CUDA: ON, OFF, or AUTO to build the GPU part if there is an nvcc.
CUDA ?= AUTO
WHEEL_PYTHONS ?= 3.10 3.11 3.12

export CMAKE_GENERATOR := Ninja
export NINJA_STATUS := [%f/%t, %e s] $()
export CMAKE_CXX_COMPILER_LAUNCHER := ccache
export CMAKE_CUDA_COMPILER_LAUNCHER := ccache
# pip would call it g++, and ccache tells the two names apart.
ifeq ($(origin CXX),default)
export CXX := c++
endif
# So that ccache's results serve any checkout.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
export HEADRACE_CACHE ?= $(CURDIR)/build/cache

LIBRARY_PACKAGES := libcli11-dev libfmt-dev libhwy-dev libisal-dev libsimdjson-dev libsnappy-dev \
	zlib1g-dev libzstd-dev libpng-dev libjpeg-dev libwebp-dev libbrotli-dev \
	libyaml-cpp-dev libgtest-dev
BUILD_PACKAGES := g++ cmake ninja-build ccache python3-dev python3-venv $(LIBRARY_PACKAGES)
LINT_PACKAGES := clang-format-19 clang-tidy-19 libdmlc-dev

# Only with --verbose does pip pass on the build's progress.
PIP_BUILD = --verbose --no-build-isolation --no-deps -Cbuild-dir=build/release \
	-Cbuild.targets="_core;headrace_program;batches" -Ccmake.define.HEADRACE_TESTS=ON \
	-Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON -Ccmake.define.HEADRACE_CUDA=$(CUDA) \
	-Ccmake.define.HEADRACE_WERROR=$(if $(CI),ON,OFF)

CXX_FILES = $(shell find include src cli python/src tests examples bench \
	-name '*.cc' -o -name '*.h' -o -name '*.cu' -o -name '*.cuh')

.PHONY: build demo test test-cpp test-python test-sanitized test-threads test-peers test-loopback \
	fuzz bench lint format clean gpu-bundle system-packages lint-packages peer-programs wheel \
	test-packages test-aarch64 bench-docs docs
.NOTPARALLEL:

build: $(VENV)/.test
	@echo Building headrace. The first time takes about three minutes on two cores.
	@$(BIN)/pip install $(PIP_BUILD) --force-reinstall .

wheel:
	tools/wheels $(WHEEL_PYTHONS)

# The GPU part takes a minute to compile, which the demo spares a machine that has no GPU.
demo: CUDA = $(if $(wildcard /dev/nvidiactl),AUTO,OFF)
demo: build
	$(BIN)/python examples/demo.py build/demo $(if $(DATA),"$$DATA")

test: test-cpp test-python

test-cpp: build
	cmake --build build/release --target headrace_tests headrace_fuzz
	build/release/tests/cpp/headrace_tests --gtest_brief=1
	build/release/tests/fuzz/headrace_fuzz --gtest_brief=1

test-python: build
	$(BIN)/pytest -q -n auto --maxprocesses 8

test-sanitized: system-packages
	cmake -B build/sanitized -DCMAKE_BUILD_TYPE=None -DHEADRACE_TESTS=ON \
		-DHEADRACE_SANITIZE=ADDRESS -DHEADRACE_CUDA=EMULATED
	cmake --build build/sanitized --target headrace_tests headrace_fuzz
	HEADRACE_REQUIRE_GPU=1 build/sanitized/tests/cpp/headrace_tests --gtest_brief=1
	build/sanitized/tests/fuzz/headrace_fuzz --gtest_brief=1

test-threads: system-packages
	cmake -B build/threads -DCMAKE_BUILD_TYPE=None -DHEADRACE_TESTS=ON -DHEADRACE_SANITIZE=THREAD \
		-DHEADRACE_CUDA=OFF
	cmake --build build/threads --target headrace_tests
# Recent kernels spread addresses too widely for GCC 12's ThreadSanitizer.
	setarch --addr-no-randomize build/threads/tests/cpp/headrace_tests --gtest_brief=1

# ISA-L picks its CRC by the CPU, so an old one is tried as well as qemu's newest.
test-aarch64:
	@tools/apt-install cmake ninja-build ccache g++-aarch64-linux-gnu qemu-user
	test -d $(SYSROOT) || tools/arm64-sysroot $(SYSROOT) $(LIBRARY_PACKAGES)
	cmake -B build/aarch64 --toolchain cmake/Aarch64.cmake -DCMAKE_SYSROOT=$(SYSROOT) \
		-DHEADRACE_TESTS=ON -DHEADRACE_CUDA=OFF -DHEADRACE_WERROR=$(if $(CI),ON,OFF)
	cmake --build build/aarch64 --target kernel_tests
	qemu-aarch64 -L $(SYSROOT) -cpu max build/aarch64/kernel_tests --gtest_brief=1
	qemu-aarch64 -L $(SYSROOT) -cpu cortex-a53 build/aarch64/kernel_tests --gtest_brief=1 \
		--gtest_filter='Crc*'

fuzz: system-packages
	@tools/apt-install clang-19 libclang-rt-19-dev
	cmake -B build/fuzz -DCMAKE_BUILD_TYPE=None -DHEADRACE_TESTS=ON -DHEADRACE_SANITIZE=FUZZER \
		-DHEADRACE_CUDA=OFF -DCMAKE_CXX_COMPILER=clang++-19
	cmake --build build/fuzz --target headrace_fuzz
	tools/fuzz build/fuzz/tests/fuzz/headrace_fuzz build/fuzz/runs $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-packages: WHEEL_PYTHONS = 3.12
test-packages: build wheel
	@tools/apt-install git
	$(BIN)/pytest -q tests/packages

test-peers: peer-programs $(VENV)/.peers $(VENV)/.frameworks $(MXNET_VENV)/.ready
	build/release/tests/peers/dmlc_tests --gtest_brief=1
	$(BIN)/pytest -q tests/peers
# A process for each file: it is not safe to fork once JAX or TensorFlow has started threads.
	for file in tests/frameworks/test_*.py; do $(BIN)/pytest -q $$file || exit; done
	@tools/apt-install iproute2 util-linux
	tools/loopback-only $(BIN)/pytest -q tests/trainers

test-loopback: build $(VENV)/.loopback
	@tools/apt-install iproute2 util-linux default-jre-headless libfuse2 procps
	for file in tests/loopback/test_*.py; do tools/loopback-only $(BIN)/pytest -q $$file || exit; done

bench: peer-programs
	$(BIN)/python bench/install_peers.py
	@tools/apt-install iproute2 util-linux
	$(BIN)/python bench/run.py build/bench $(ARGS)

bench-docs:
	$(BIN)/python bench/publish.py build/bench

docs: build $(VENV)/.docs
	rm -rf build/docs-source && mkdir build/docs-source
	ln -s $(abspath README.md CONTRIBUTING.md LICENSE docs examples) build/docs-source
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

gpu-bundle: build
	cmake --build build/release --target headrace_tests gpu_codec_bench
	$(BIN)/python tools/gpu_bundle.py build/release build/gpu-bundle $(ARGS)

lint: build lint-packages $(VENV)/.lint
	$(BIN)/python tools/check_layers.py
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(BIN)/python tools/tidy.py build/release

format: lint-packages $(VENV)/.lint
	@clang-format-19 -i $(CXX_FILES)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

clean:
	rm -rf build $(VENV)

peer-programs: build
	@tools/apt-install libdmlc-dev
	cmake --build build/release --target dmlc_tests recordio_bench packing_bench jpeg_crops

# MXNet needs an old NumPy, so it has an environment of its own.
$(MXNET_VENV)/.ready: pyproject.toml | $(BIN)/pip
	$(PYTHON) -m venv --without-pip $(MXNET_VENV)
	$(BIN)/pip --python $(MXNET_VENV) install --quiet --group mxnet
	@tools/apt-install libgomp1 libquadmath0
	@touch $@

system-packages:
	@tools/apt-install $(BUILD_PACKAGES)

lint-packages:
	@tools/apt-install $(LINT_PACKAGES)

$(BIN)/pip: | system-packages
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'

# A stamp for each dependency group of pyproject.toml.
$(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --group $*
	@touch $@
