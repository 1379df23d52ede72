---
- name: Collect
  ssd.lab.collect:
    run_id: "{{ collect_run_id }}"
    results_dir: "{{ collect_results_dir }}"
    tests: "{{ collect_tests }}"
    reconnect_s: "{{ collect_reconnect_s }}"
  register: collect_result

- name: Collect from the clients
  ssd.lab.collect:
    run_id: "{{ collect_run_id }}"
    results_dir: "{{ collect_results_dir }}"
    tests: "{{ collect_tests }}"
    reconnect_s: "{{ collect_reconnect_s }}"
    client: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ collect_result.clients | default([]) }}"
