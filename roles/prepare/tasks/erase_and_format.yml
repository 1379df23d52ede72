---
- name: Check the format before anything is erased
  ssd.lab.format:
    devices: "{{ prepare_plan.devices }}"
    run_dir: "{{ plan_result.run_dir | default('') }}"
    format: "{{ prepare_plan.format }}"
    erased: true
  check_mode: true
  changed_when: false

- name: Erase the drives
  ansible.builtin.import_role:
    name: ssd.lab.erase
  vars:
    erase_devices: "{{ prepare_plan.devices }}"
    erase_method: "{{ prepare_plan.erase.erase }}"
    erase_require_purge: "{{ prepare_plan.erase.require_purge }}"
    erase_timeout: "{{ prepare_plan.erase.erase_timeout }}"
    erase_stall: "{{ prepare_plan.erase.erase_stall }}"
    erase_whole_drive: true

- name: Format the drives
  ansible.builtin.import_role:
    name: ssd.lab.format
  vars:
    format_devices: "{{ prepare_plan.devices }}"
    format_wanted: "{{ prepare_plan.format }}"
    format_erased: true
