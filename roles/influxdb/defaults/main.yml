---
influxdb_run_id: "{{ plan_result.run_id | default(lab_run_id) | default('') }}"
influxdb_results_dir: "{{ plan_result.results_dir | default(lab_results_dir) | default('results') }}"
influxdb_tests: []
influxdb_required: true
