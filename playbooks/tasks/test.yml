---
# One turn of a host: a test, or those that run together. Whatever goes wrong here, the host goes on to its next.
# No file here may share a name with a playbook, which Ansible would find first when this file includes itself.
- name: See which tests are due
  ssd.lab.turn: &turn
    run_id: "{{ plan_result.run_id }}"
    results_dir: "{{ plan_result.results_dir }}"
    tests: "{{ lab_turn.tests }}"
    restarts: "{{ lab_restarts | default(1) }}"
  register: __lab_before

- name: Prepare the devices and measure them
  when: __lab_before.due is truthy
  vars:
    __lab_parts: "{{ lab_turn.parts | selectattr('test', 'in', __lab_before.due) }}"
    __lab_results: "{{ (__lab_prepared | default({})).values() | list }}"
  block:
    - name: Switch to the test's driver
      ansible.builtin.include_role:
        name: ssd.lab.driver
      vars:
        driver_devices: "{{ __lab_parts | map(attribute='device') }}"
        driver_trial: "{{ lab_turn.driver }}"
      when: lab_turn.driver is truthy

    - name: Prepare each device
      ansible.builtin.include_tasks: prepare_device.yml
      loop: "{{ __lab_parts }}"
      loop_control:
        loop_var: lab_part
        label: "{{ lab_part.device.name }}"

    - name: Build the volume
      ansible.builtin.include_role:
        name: ssd.lab.volume
      vars:
        volume_test: "{{ lab_turn.tests[0] }}"
        volume_prepared: "{{ __lab_results }}"
      when: lab_turn.volume

    - name: Run the phases
      ansible.builtin.import_role:
        name: ssd.lab.workload
      vars:
        workload_tests: "{{ __lab_before.due }}"
        workload_prepared: "{{ __lab_results }}"
  rescue:
    - name: Record the failure
      ssd.lab.mark_failed:
        run_id: "{{ plan_result.run_id }}"
        results_dir: "{{ plan_result.results_dir }}"
        tests: "{{ __lab_before.due }}"
        failure: "{{ ansible_failed_result }}"

- name: Collect the results
  ansible.builtin.import_tasks: collect_host.yml
  vars:
    collect_tests: "{{ lab_turn.tests }}"

- name: Free the volume's members
  when: lab_turn.volume
  block:
    - name: Take down the volume
      ansible.builtin.include_role:
        name: ssd.lab.volume
      vars:
        volume_test: "{{ lab_turn.tests[0] }}"
        volume_state: absent
  rescue:
    - name: Leave the volume for later
      ansible.builtin.debug:
        msg: The restore at the run's end tries again.

- name: Publish the results
  ansible.builtin.import_role:
    name: ssd.lab.influxdb
  vars:
    influxdb_tests: "{{ lab_turn.tests }}"
    influxdb_required: false
  when: lab_influxdb is defined

- name: See whether a test gets another attempt
  ssd.lab.turn: *turn
  register: __lab_after

- name: Start again from the erase
  ansible.builtin.include_tasks: test.yml
  when: __lab_after.renewed or __lab_after.due | difference(__lab_before.due) is truthy
