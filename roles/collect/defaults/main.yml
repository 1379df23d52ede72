---
collect_run_id: "{{ plan_result.run_id | default(lab_run_id) | default('') }}"
collect_results_dir: "{{ plan_result.results_dir | default(lab_results_dir) | default('results') }}"
collect_tests: []
collect_reconnect_s: "{{ lab_reconnect_s | default(600) }}"
