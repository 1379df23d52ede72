"""Runs on a test host: does a module's work for each line of input, and spares each call Ansible's start-up."""

import json
import sys
from importlib import import_module

sys.path.insert(0, sys.argv[1])

from ansible_collections.ssd.lab.plugins.module_utils.operations import call

for line in sys.stdin:
    name, options, check = json.loads(line)
    operation = import_module(f".{name}", call.__package__)
    print(json.dumps(call.answer(operation.run, options, dry_run=check)), flush=True)
