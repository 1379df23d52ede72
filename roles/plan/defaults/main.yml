---
plan_campaign: "{{ lab_campaign | default('quick') }}"
plan_run_id: "{{ lab_run_id | default('') }}"
plan_results_dir: "{{ lab_results_dir | default('results') }}"
plan_start: true
plan_erases: false
