---
- name: Run the workload
  ssd.lab.workload:
    run_id: "{{ plan_result.run_id }}"
    results_dir: "{{ plan_result.results_dir }}"
    tests: "{{ workload_tests }}"
    reconnect_s: "{{ workload_reconnect_s }}"
    prepared: "{{ workload_prepared }}"
    driver: "{{ driver_needs.trial | default('') }}"
  register: workload_result

- name: Start the clients
  ssd.lab.workload:
    run_id: "{{ plan_result.run_id }}"
    results_dir: "{{ plan_result.results_dir }}"
    tests: ["{{ item.test }}"]
    reconnect_s: "{{ workload_reconnect_s }}"
    client: "{{ item.client }}"
  delegate_to: "{{ item.client }}"
  loop: "{{ workload_result.clients | default([]) }}"
