---
- name: Choose the drives and the format
  ssd.lab.plan_preparation:
    devices: "{{ prepare_devices }}"
    names: "{{ prepare_names }}"
    campaign: "{{ prepare_campaign }}"
    format: "{{ prepare_format }}"
  register: prepare_plan

- name: Prepare the drives
  when: prepare_plan.devices is truthy
  block:
    - name: Check the drives, and install their tools
      ansible.builtin.import_role:
        name: ssd.lab.rig
        tasks_from: inspect
      vars:
        rig_devices: "{{ prepare_plan.devices }}"

    - name: Check the format before anything is erased
      ssd.lab.format:
        devices: "{{ prepare_plan.devices }}"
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

    - name: Note on each drive how it was prepared
      ssd.lab.seal:
        devices: "{{ prepare_plan.devices }}"
        erased: "{{ erase_result.devices }}"
        formatted: "{{ format_result.devices }}"
