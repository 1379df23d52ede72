---
workload_tests: []
workload_reconnect_s: "{{ lab_reconnect_s | default(600) }}"
workload_prepared:
  - erased: "{{ erase_result.devices | default([]) }}"
    formatted: "{{ format_result.devices | default([]) }}"
    conditions: "{{ rig_tuning.conditions | default({}) }}"
