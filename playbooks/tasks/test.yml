---
# One batch of a host: a test, or those that run together. Whatever goes wrong here, the host goes on to its next.
# No file here may share a name with a playbook, which Ansible would find first when this file includes itself.
# The roles' arguments are not validated, since that takes a task each time and their actions check them anyway.
- name: See which tests are due
  ssd.lab.next_tests: &batch
    run_id: "{{ plan_result.run_id }}"
    results_dir: "{{ plan_result.results_dir }}"
    tests: "{{ __lab_batch.tests }}"
    restarts: "{{ lab_restarts | default(1) }}"
  register: __lab_before

- name: Prepare the devices and measure them
  when: __lab_before.due is truthy
  block:
    - name: Switch to the test's driver
      ansible.builtin.include_role:
        name: ssd.lab.driver
      vars:
        driver_devices: "{{ __lab_batch.devices | selectattr('test', 'in', __lab_before.due) | map(attribute='entry') }}"
        driver_trial: "{{ __lab_batch.driver }}"
      when: __lab_batch.driver is truthy

    - name: Prepare the devices of each test
      block:
        - name: Erase and format the devices, and set the host up for them
          ssd.lab.prepare_test:
            run_id: "{{ plan_result.run_id }}"
            results_dir: "{{ plan_result.results_dir }}"
            test: "{{ item }}"
            governor: "{{ rig_cpu_governor | default(lab_cpu_governor) | default('auto') }}"
            scheduler: "{{ rig_io_scheduler | default(lab_io_scheduler) | default('auto') }}"
            power_plan: "{{ rig_power_plan | default(lab_power_plan) | default('auto') }}"
          loop: "{{ __lab_before.due }}"
      rescue:
        - name: Record the failure, and go on with the other tests
          ssd.lab.mark_failed:
            run_id: "{{ plan_result.run_id }}"
            results_dir: "{{ plan_result.results_dir }}"
            tests: "{{ ansible_failed_result.results | selectattr('failed') | map(attribute='item') }}"
            failure: "{{ ansible_failed_result }}"

    - name: Build the volume
      ansible.builtin.include_role:
        name: ssd.lab.volume
      vars:
        volume_test: "{{ __lab_batch.tests[0] }}"
      when: __lab_batch.volume

    - name: Run the phases
      ansible.builtin.import_role:
        name: ssd.lab.workload
        rolespec_validate: false
      vars:
        workload_tests: "{{ __lab_before.due }}"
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
    collect_tests: "{{ __lab_batch.tests }}"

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

- name: Publish the results
  ansible.builtin.import_role:
    name: ssd.lab.influxdb
    rolespec_validate: false
  vars:
    influxdb_tests: "{{ __lab_batch.tests }}"
    influxdb_required: false
  when: lab_influxdb is defined

- name: See whether a test gets another attempt
  ssd.lab.next_tests: *batch
  register: __lab_after

- name: Start again from the erase
  ansible.builtin.include_tasks: test.yml
  when: __lab_after.renewed or __lab_after.due | difference(__lab_before.due) is truthy
