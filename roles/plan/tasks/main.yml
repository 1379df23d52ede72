---
- name: Check everything, and go no further if any host has a problem
  any_errors_fatal: true
  block:
    - name: Validate the campaign and the inventory # noqa: run-once[task]
      ssd.lab.check_campaign:
        campaign: "{{ plan_campaign }}"
      register: plan_needs
      run_once: true

    - name: Install the drivers that devices need in order to appear
      ansible.builtin.import_role:
        name: ssd.lab.driver
      when: plan_start | bool and inventory_hostname in plan_needs.hosts_with_drivers

    - name: Inspect the hosts that have devices
      ansible.builtin.import_role:
        name: ssd.lab.rig
        tasks_from: inspect
      vars:
        rig_install: "{{ lab_install_tools | default(plan_start) }}"
        rig_engines: "{{ plan_needs.engines }}"
        rig_trials: "{{ plan_needs.trials }}"
      when: lab_devices | default([]) is truthy

    - name: Check the campaign's drivers
      ssd.lab.driver:
        devices: "{{ lab_devices | default([]) }}"
        names: "{{ item.names }}"
        trial: "{{ item.driver }}"
        may_reboot: "{{ lab_allow_reboot | default(false) }}"
      loop: "{{ plan_needs.drivers }}"
      loop_control:
        label: "{{ item.driver.name }}"
      check_mode: true
      changed_when: false

    - name: Plan the run # noqa: run-once[task]
      ssd.lab.plan:
        campaign: "{{ plan_campaign }}"
        run_id: "{{ plan_run_id }}"
        results_dir: "{{ plan_results_dir }}"
        start: "{{ plan_start }}"
      register: plan_result
      run_once: true
