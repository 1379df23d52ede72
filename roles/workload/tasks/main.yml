---
- name: Plan the campaign
  ansible.builtin.include_role:
    name: ssd.lab.plan
  when: plan_result is undefined

- name: Run the workload
  ssd.lab.workload:
    run_id: "{{ plan_result.run_id }}"
    results_dir: "{{ plan_result.results_dir }}"
    tests: "{{ workload_tests }}"
    reconnect_s: "{{ workload_reconnect_s }}"
    erased: "{{ erase_result.devices | default([]) }}"
    formatted: "{{ format_result.devices | default([]) }}"
    conditions: "{{ rig_tuning.conditions | default({}) }}"
    driver: "{{ driver_needs.trial | default('') }}"
