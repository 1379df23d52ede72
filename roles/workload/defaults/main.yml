---
workload_tests: []
workload_reconnect_s: "{{ lab_reconnect_s | default(600) }}"
