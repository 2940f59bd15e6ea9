# make build         the environment in .venv and the compiled kernels; redoes only what changed
# make test          the tests, on a private server for each core; ARGS='tests/client -x' goes to one pytest
# make lint          ruff, mypy and the layering of imports
# make docs          rewrite the docs' ```text blocks with what their SQL prints; ARGS='-k scores' picks pages
# make demo          example queries on a private server
# make psql          a shell on a private server; ARGS='-f my.sql' goes to psql
# make run           any command, with PG* naming a private server: ARGS='python my.py'
# make acceptance    ../shared/acceptance/run on a private server; ARGS names case files
# make bench         the benchmarks; ARGS='scores --seed 1' goes to `python -m bench`
# make fuzz          a long run of the fuzz tests, from a fresh seed
# make sanitize      the kernels' tests and the fuzzer under AddressSanitizer and UBSan; ARGS names other tests
# make soak          five minutes of pgbench, checking answers and memory
# make pgspot        audit the install script for names that a search_path could capture
# make test-packaging  install from a wheel, an sdist and git, each in a clean environment
# make release       write this version's install and upgrade scripts, and its fixture of stored values
# make install       put the extension into a real server
#
# PG_CONFIG=/path/to/pg_config chooses the PostgreSQL installation for all of them.

PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
PG_CONFIG ?= $(shell ls $(CURDIR)/build/postgres/bin/pg_config 2>/dev/null)
export PG_CONFIG

VERSION = $(lastword $(shell .venv/bin/pgpref --version))
KERNELS := $(shell find plpython -name '_[a-z]*.py')
KERNEL_TESTS = $(addprefix tests/,scores models events inference fitting elections)

.PHONY: build postgres test test-packaging pgspot lint docs demo psql run acceptance bench fuzz sanitize soak release install

build: .venv/ready build/kernels
	@:

# Enough to compile the kernels and to run the command, which is all that the demo needs.
.venv/minimal: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	PGPREF_SKIP_KERNELS=1 .venv/bin/pip install --quiet --no-compile --editable '.[compile]'
	@touch $@

.venv/ready: .venv/minimal
	PGPREF_SKIP_KERNELS=1 .venv/bin/pip install --quiet --no-compile --editable '.[dev]'
	@touch $@

build/kernels: setup.py $(KERNELS) $(shell find plpython -name '*.pxd') | .venv/minimal
	@rm -f $(filter-out $(KERNELS:.py=.abi3.so) %/_runtime.abi3.so,$(shell find plpython -name '*.so'))
	.venv/bin/python setup.py --quiet build_ext --inplace
	@touch $@

# The tests upgrade from the releases themselves, which need not be fast.
COMMIT_OF_0.1.0 = 0b91d2d
COMMIT_OF_0.2.0 = bd05a74
build/release-%: | .venv/ready
	@rm -rf $@.new && mkdir -p $@.new && git archive $(COMMIT_OF_$*) | tar -x -C $@.new
	cd $@.new && sed -i s/-O3/-O0/ setup.py && python setup.py --quiet build_ext --inplace >/dev/null
	@mv $@.new $@

postgres: .venv/minimal
	@tools/get-postgres

test: build postgres
	.venv/bin/pytest $(or $(ARGS),--numprocesses auto --dist loadfile --no-loadscope-reorder)

test-packaging: build postgres
	.venv/bin/pytest -m packaging $(ARGS)

# pgspot depends on code under the GPL, so it has an environment of its own and is only ever run.
# PS005 asks every function to fix its search_path, but queries must use the caller's.
pgspot: .venv/ready
	test -x build/pgspot/bin/pgspot || { $(PYTHON) -m venv build/pgspot && build/pgspot/bin/pip install --quiet pgspot; }
	.venv/bin/python tools/install_script.py --for-pgspot >build/pgpref.sql
	build/pgspot/bin/pgspot --ignore-lang plpython3u --ignore PS005 build/pgpref.sql

lint: .venv/ready
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: build postgres
	.venv/bin/pytest tests/test_docs.py tests/server/test_reference.py --rewrite-docs $(ARGS)

demo: build/kernels postgres
	@.venv/bin/pgpref demo

psql: build postgres
	@.venv/bin/pgpref psql -- $(ARGS)

run: build postgres
	@.venv/bin/pgpref run -- $(ARGS)

acceptance: build postgres
	.venv/bin/pgpref run -- python ../shared/acceptance/run $(ARGS)

bench: build postgres
	.venv/bin/pgpref run -- python -m bench $(ARGS)

fuzz: build postgres
	.venv/bin/pytest tests/server/test_fuzz.py --fuzz-rounds 100000 --fuzz-seed $(shell date +%s) $(ARGS)

sanitize: build postgres
	tools/sanitize $(or $(ARGS),$(KERNEL_TESTS) tests/server/test_fuzz.py)

soak: build postgres
	.venv/bin/pgpref run -- python -m bench.soak $(ARGS)

release: build postgres
	@mkdir -p build tests/fixtures
	.venv/bin/pgpref run -- python -m tests.stored_kinds >build/stored.sql
	mv build/stored.sql tests/fixtures/stored-$(VERSION).sql
	.venv/bin/python tools/install_script.py

install: build/kernels
	.venv/bin/pgpref install
