export PATH := $(CURDIR)/.venv/bin:$(PATH)
export ANSIBLE_CONFIG := $(CURDIR)/ansible.cfg
# Ansible refuses to start in the bare C locale of a minimal system.
export LC_ALL := C.UTF-8

HOST_CODE := ansible_collections.ssd.lab.plugins.module_utils

.PHONY: review plan discover dist setup setup-windows setup-dev setup-rigs setup-guest setup-wine setup-influxdb2 lint test test-slow test-generated test-rigs test-all coverage bench

## Run a campaign. Arguments for ansible-playbook go in ARGS: make review ARGS="-i my-lab -e lab_campaign=storagereview"
review: setup
	@.venv/bin/ansible-playbook review.yml $(ARGS)

## Print what `make review` would do.
plan: setup
	@.venv/bin/ansible-playbook playbooks/plan.yml $(ARGS)

## List the drives of an inventory's hosts.
discover: setup
	@.venv/bin/ansible-playbook playbooks/discover.yml $(ARGS)

## The wheel and the collection's archive, in dist/.
dist: setup
	@sh scripts/dist.sh dist

setup: .venv/ssdlab.installed

# ssdlab is linked, not copied, so that an edit needs no new install.
.venv/ssdlab.installed: pyproject.toml
	@sh scripts/setup.sh
	@echo "Installing Python packages into .venv"
	@.venv/bin/python -m pip install -q --editable .
	@touch $@

.venv/dev.installed: .venv/ssdlab.installed
	@.venv/bin/python -m pip install -q --group dev
	@touch $@

## Also needed, once, for Windows hosts.
setup-windows: setup
	@sh scripts/setup-windows.sh

setup-dev: .venv/dev.installed
	@sh scripts/setup-windows.sh

setup-rigs:
	@sh scripts/setup-rigs.sh

setup-guest:
	@sh scripts/setup-guest.sh

setup-wine:
	@sh scripts/setup-wine.sh

setup-influxdb2:
	@sh scripts/setup-influxdb2.sh

lint: setup-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache
	.venv/bin/ansible-lint
	.venv/bin/mypy
	.venv/bin/mypy --platform win32 --cache-dir .mypy_cache/win32 \
		-p $(HOST_CODE).operations -m $(HOST_CODE).windows_types -m $(HOST_CODE).runner.main \
		-m $(HOST_CODE).platform.windows.hold

PYTEST = .venv/bin/pytest $(BRIEF)
BRIEF := --brief
# A shared machine can pause for longer than any margin, so a test that measures time gets more tries. No other does.
TIMED = $(PYTEST) --reruns 2

## The linters, and the tests on this machine. Most of them wait for fio, so three workers share two cores.
test: lint setup-rigs
	$(PYTEST) -n 3 --dist worksteal -m "not throttled and not alone and not slow"
	$(TIMED) -n 2 --dist worksteal -m throttled
	$(TIMED) -m alone

## Whole playbooks that are killed, stopped and resumed, the guides, and a few generated campaigns.
test-slow: setup-dev setup-rigs
	$(PYTEST) -n 3 --dist worksteal -m slow

SEEDS := 0:600

## Many generated campaigns. For others: make test-generated SEEDS=600:1200
test-generated: setup-dev setup-rigs
	$(PYTEST) -q -n 3 tests/integration/test_generated.py --seeds $(SEEDS)

## The tests of Windows hosts under Wine, and those on emulated drives. Each of two workers has its own host.
test-rigs: setup-dev setup-rigs setup-guest setup-wine
	$(PYTEST) -n 2 --dist worksteal tests/windows -m "not alone"
	$(TIMED) tests/windows -m alone
	$(PYTEST) -n 2 --dist loadfile --no-loadscope-reorder tests/guest

## All that CI runs, with the tests marked `long`, which CI has no time for.
test-all: BRIEF :=
test-all: setup-influxdb2 test test-slow test-rigs

## Which lines the tests of `make test` reach. Ansible's workers and the runner's zipapp are not followed.
coverage: setup-dev setup-rigs
	$(PYTEST) -n 3 --dist worksteal -m "not throttled and not alone and not slow" --cov --cov-report=term-missing:skip-covered

## Measure the lab itself, as root on an idle machine. For one part: make bench ARGS="--only handover --repeats 1"
bench: setup-dev setup-rigs
	@sh scripts/setup-bench.sh
	@PYTHONPATH=tests .venv/bin/python -P -m benchmarks $(ARGS)
