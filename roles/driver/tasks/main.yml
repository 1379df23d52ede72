---
- name: See what the drivers need
  ssd.lab.driver: &drivers
    devices: "{{ driver_devices }}"
    run_dir: "{{ plan_result.run_dir | default('') }}"
    wanted: "{{ driver_wanted }}"
    trial: "{{ driver_trial }}"
    may_reboot: "{{ driver_allow_reboot }}"
  check_mode: true
  changed_when: false
  register: driver_needs

- name: Bring the drivers' files to the host
  ansible.builtin.include_tasks: "fetch_{{ driver_needs.os }}.yml"
  when: (driver_needs.files + driver_needs.urls) is truthy and not ansible_check_mode

- name: Install and load the drivers
  ssd.lab.driver: *drivers
  when: driver_needs.changes is truthy
  register: driver_result

- name: Finish with a reboot
  when: driver_result.reboot | default(false) and not ansible_check_mode
  block:
    - name: Reboot
      ansible.builtin.include_tasks: "reboot_{{ driver_needs.os }}.yml"

    - name: Check the drivers
      ssd.lab.driver:
        <<: *drivers
        rebooted: true
