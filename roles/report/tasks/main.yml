---
- name: Write the report # noqa: run-once[task]
  ssd.lab.report:
    run_id: "{{ report_run_id }}"
    results_dir: "{{ report_results_dir }}"
  register: report_result
  run_once: true
