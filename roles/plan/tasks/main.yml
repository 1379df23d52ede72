---
- name: Check everything, and go no further if any host has a problem
  any_errors_fatal: true
  block:
    - name: Validate the campaign and the inventory # noqa: run-once[task]
      ssd.lab.check_campaign:
        campaign: "{{ plan_campaign }}"
      register: plan_needs
      run_once: true

    - name: Inspect the hosts that have devices
      ansible.builtin.import_role:
        name: ssd.lab.rig
      vars:
        rig_engines: "{{ plan_needs.engines }}"
        rig_trials: "{{ plan_needs.trials }}"
      when: lab_devices | default([]) is truthy

    - name: Plan the run # noqa: run-once[task]
      ssd.lab.plan:
        campaign: "{{ plan_campaign }}"
        run_id: "{{ plan_run_id }}"
        results_dir: "{{ plan_results_dir }}"
        start: "{{ plan_start }}"
      register: plan_result
      run_once: true
