---
- name: Install the devices' drivers
  ansible.builtin.import_role:
    name: ssd.lab.driver
  vars:
    driver_devices: "{{ provision_devices }}"

- name: Install the tools, and check the devices
  ansible.builtin.import_role:
    name: ssd.lab.rig
    tasks_from: inspect
  vars:
    rig_devices: "{{ provision_devices }}"

# In check mode, a host that lacks its tools can tell no more.
- name: Ready the devices
  when: rig_result.devices is defined
  block:
    - name: See which devices are due
      ssd.lab.provisioned:
        devices: "{{ provision_devices }}"
        run_dir: "{{ plan_result.run_dir | default('') }}"
        campaign: "{{ provision_campaign }}"
        format: "{{ provision_format }}"
        again: "{{ provision_erase_again }}"
      register: provision_plan

    - name: Update the firmware
      ansible.builtin.include_role:
        name: ssd.lab.firmware
      vars:
        firmware_devices: "{{ provision_devices }}"
      when: provision_firmware | bool and lab_firmware is defined

    - name: Erase and format them
      ansible.builtin.include_role:
        name: ssd.lab.prepare
        tasks_from: erase_and_format
      vars:
        prepare_plan: "{{ provision_plan }}"
      when: provision_plan.devices is truthy

    - name: Note that they are provisioned
      ssd.lab.provisioned:
        devices: "{{ provision_plan.devices }}"
        run_dir: "{{ plan_result.run_dir | default('') }}"
        campaign: "{{ provision_campaign }}"
        format: "{{ provision_format }}"
        done: true
      when: provision_plan.devices is truthy

    - name: Tune the host
      ansible.builtin.import_role:
        name: ssd.lab.rig
        tasks_from: tune
      vars:
        rig_devices: "{{ provision_devices }}"
