---
- name: Record the failure
  ssd.lab.mark_failed:
    run_id: "{{ plan_result.run_id }}"
    results_dir: "{{ plan_result.results_dir }}"
    tests: "{{ __lab_due }}"
    failure: "{{ ansible_failed_result }}"
