---
- name: Choose the drives and the format
  ssd.lab.plan_preparation:
    devices: "{{ prepare_devices }}"
    names: "{{ prepare_names }}"
    campaign: "{{ prepare_campaign }}"
    format: "{{ prepare_format }}"
  register: prepare_plan

- name: Prepare the drives
  when: prepare_plan.devices | default([]) is truthy
  block:
    - name: Check the drives, and install their tools
      ansible.builtin.import_role:
        name: ssd.lab.rig
        tasks_from: inspect
      vars:
        rig_devices: "{{ prepare_plan.devices }}"

    - name: Erase and format the drives
      ansible.builtin.import_tasks: erase_and_format.yml

    - name: Note on each drive how it was prepared
      ssd.lab.seal:
        devices: "{{ prepare_plan.devices }}"
        run_dir: "{{ plan_result.run_dir | default('') }}"
        erased: "{{ erase_result.devices }}"
        formatted: "{{ format_result.devices }}"
