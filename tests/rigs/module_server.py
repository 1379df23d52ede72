"""Runs in the guest: calls ssdlab's modules for each line of input, and spares each call Ansible's start-up."""

import importlib
import json
import sys
import types

sys.path.insert(0, "/opt/ssdlab")
sys.modules["ansible.module_utils.basic"] = types.SimpleNamespace(AnsibleModule=None)

for line in sys.stdin:
    name, options, check = json.loads(line)
    module = importlib.import_module(f"ansible_collections.ssd.lab.plugins.modules.{name}")
    print(json.dumps(module.module_call.answer(module.work, options, dry_run=check)), flush=True)
