---
- name: Collect
  ssd.lab.collect:
    run_id: "{{ collect_run_id }}"
    results_dir: "{{ collect_results_dir }}"
    tests: "{{ collect_tests }}"
    reconnect_s: "{{ collect_reconnect_s }}"
