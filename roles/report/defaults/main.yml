---
report_run_id: "{{ plan_result.run_id | default(lab_run_id) | default('') }}"
report_results_dir: "{{ plan_result.results_dir | default(lab_results_dir) | default('results') }}"
