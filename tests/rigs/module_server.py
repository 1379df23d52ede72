"""Runs on a test host: does a module's work for each line of input, and spares each call Ansible's start-up."""

import json
import sys

sys.path.insert(0, sys.argv[1])

from ansible_collections.ssd.lab.plugins.module_utils.operations import call, registry

for line in sys.stdin:
    name, options, check = json.loads(line)
    print(json.dumps(call.answer(registry.find(name), options, dry_run=check)), flush=True)
