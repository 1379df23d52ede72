"""Runs on a test host: does a module's work for each line of input, and spares each call Ansible's start-up."""

import json
import sys

sys.path.insert(0, sys.argv[1])

from ansible_collections.ssd.lab.plugins.module_utils import module_call, operations

for line in sys.stdin:
    name, options, check = json.loads(line)
    print(json.dumps(module_call.answer(getattr(operations, name), options, dry_run=check)), flush=True)
