---
- name: Install the drivers that devices need in order to appear
  ansible.builtin.include_role:
    name: ssd.lab.driver
  when: plan_start | bool and inventory_hostname in plan_needs.hosts_with_drivers

- name: Inspect the hosts that have devices
  ansible.builtin.import_role:
    name: ssd.lab.rig
    tasks_from: inspect
  vars:
    rig_install: "{{ lab_install_tools | default(plan_start) }}"
    rig_engines: "{{ plan_needs.engines }}"
    rig_trials: "{{ plan_needs.jobs_to_check }}"
    # The devices that the run has already may be under test.
    __rig_names: "{{ plan_needs.growing.get(inventory_hostname) }}"

- name: Check the campaign's drivers
  ssd.lab.driver:
    devices: "{{ lab_devices }}"
    names: "{{ item.names }}"
    trial: "{{ item.driver }}"
    may_reboot: "{{ lab_allow_reboot | default(false) }}"
  loop: "{{ plan_needs.drivers }}"
  loop_control:
    label: "{{ item.driver.name }}"
  check_mode: true
  changed_when: false

- name: Check the host for its volumes
  ssd.lab.check_volume:
    volumes: "{{ plan_needs.volumes[inventory_hostname].volumes }}"
    shared: "{{ plan_needs.volumes[inventory_hostname].clients is truthy }}"
    install: "{{ lab_install_tools | default(plan_start) }}"
  when: inventory_hostname in plan_needs.volumes

- name: Check its clients
  ssd.lab.check_volume:
    client: "{{ item }}"
    engines: "{{ plan_needs.engines }}"
    install: "{{ hostvars[item].lab_install_tools | default(plan_start) }}"
  delegate_to: "{{ item }}"
  loop: "{{ plan_needs.volumes[inventory_hostname].clients | default([]) }}"
  register: plan_clients
