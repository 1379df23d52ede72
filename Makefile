export PATH := $(CURDIR)/.venv/bin:$(PATH)
export ANSIBLE_CONFIG := $(CURDIR)/ansible.cfg
# Ansible refuses to start in the bare C locale of a minimal system.
export LC_ALL := C.UTF-8
# Ansible imports a deprecated part of the cryptography package, which users can do nothing about.
export PYTHONWARNINGS := ignore:DSA is deprecated

.PHONY: review plan setup setup-dev lint test

## Run a campaign. Arguments for ansible-playbook go in ARGS: make review ARGS="-i my-lab -e lab_campaign=storagereview"
review: setup
	.venv/bin/ansible-playbook review.yml $(ARGS)

## Print what `make review` would do.
plan: setup
	.venv/bin/ansible-playbook playbooks/plan.yml $(ARGS)

setup:
	@sh scripts/setup.sh

setup-dev:
	@sh scripts/setup.sh dev

lint: setup-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/ansible-lint
	.venv/bin/mypy

## All checks. pytest also runs the Molecule scenario. Arguments for pytest go in ARGS.
test: lint
	@sh scripts/setup-rigs.sh
	.venv/bin/pytest $(ARGS)
