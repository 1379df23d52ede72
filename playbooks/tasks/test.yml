---
# The method: what is done for each test, or for those that run together. batch.yml says which tests these are.
# Ansible keeps each import for the rest of the play, and would merge the defaults of all public ones for every task.
- name: Prepare the devices, and measure them
  when: __lab_due is truthy
  block:
    - name: Switch to the test's driver
      ansible.builtin.include_role: {name: ssd.lab.driver}
      when: __lab_batch.driver is truthy

    - name: Erase the devices
      ansible.builtin.import_role: {name: ssd.lab.erase, tasks_from: planned, public: false}

    - name: Put them in the test's format
      ansible.builtin.import_role: {name: ssd.lab.format, tasks_from: planned, public: false}

    # After the format, because a device that was made anew has the kernel's default settings again.
    - name: Set the host up for them
      ansible.builtin.import_role: {name: ssd.lab.rig, tasks_from: planned, public: false}

    - name: Build the volume
      ansible.builtin.include_role: {name: ssd.lab.volume}
      when: __lab_batch.volume

    - name: Run the phases
      ansible.builtin.import_role: {name: ssd.lab.workload, tasks_from: planned, public: false}
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: record_failure.yml

- name: Collect the results
  ansible.builtin.import_role: {name: ssd.lab.collect, tasks_from: if_reachable, public: false}

- name: Publish them
  ansible.builtin.import_role: {name: ssd.lab.influxdb, rolespec_validate: false, public: false}
  when: lab_influxdb is defined
