---
# One batch of a host: a test, or those that run together. Whatever goes wrong here, the host goes on to its next.
# No file here may share a name with a playbook, which Ansible would find first when this file includes itself.
- name: See which tests are due
  ssd.lab.next_tests: &batch
    run_id: "{{ plan_result.run_id }}"
    results_dir: "{{ plan_result.results_dir }}"
    tests: "{{ __lab_batch.tests }}"
    restarts: "{{ lab_restarts | default(1) }}"
  register: __lab_before

- name: Take them through the roles
  ansible.builtin.import_tasks: test.yml
  vars:
    # Erase and format take their devices and settings from the plan of these tests, and not from their own variables.
    __lab_due: "{{ __lab_before.due }}"
    driver_devices: "{{ __lab_batch.devices | selectattr('test', 'in', __lab_due) | map(attribute='entry') }}"
    driver_trial: "{{ __lab_batch.driver }}"
    volume_test: "{{ __lab_batch.tests[0] }}"
    workload_tests: "{{ __lab_due }}"
    # The roles' defaults say the same, but a variable of the inventory would go before those.
    workload_prepared: &prepared
      - erased: "{{ erase_result.devices }}"
        formatted: "{{ format_result.devices }}"
        conditions: "{{ rig_tuning.conditions }}"
    volume_prepared: *prepared
    collect_tests: "{{ __lab_batch.tests }}"
    influxdb_tests: "{{ __lab_batch.tests }}"
    influxdb_required: false

- name: Free the volume's members
  when: __lab_batch.volume
  block:
    - name: Take down the volume
      ansible.builtin.include_role:
        name: ssd.lab.volume
      vars:
        volume_test: "{{ __lab_batch.tests[0] }}"
        volume_state: absent
  rescue:
    - name: Leave the volume for later
      ansible.builtin.debug:
        msg: The restore at the run's end tries again.

- name: See whether a test gets another attempt
  ssd.lab.next_tests: *batch
  register: __lab_after

- name: Start again from the erase
  ansible.builtin.include_tasks: batch.yml
  when: __lab_after.renewed or __lab_after.due | difference(__lab_before.due) is truthy
