---
- name: Prepare one device
  block:
    - name: Erase the device
      ansible.builtin.import_role:
        name: ssd.lab.erase
      vars:
        erase_devices: ["{{ lab_part.device }}"]
        erase_method: "{{ lab_turn.erase.erase }}"
        erase_require_purge: "{{ lab_turn.erase.require_purge }}"
        erase_timeout: "{{ lab_turn.erase.erase_timeout }}"
        erase_stall: "{{ lab_turn.erase.erase_stall }}"
        erase_keep: "{{ lab_part.layout }}"
        erase_whole_drive: true

    - name: Format the device
      ansible.builtin.import_role:
        name: ssd.lab.format
      vars:
        format_devices: ["{{ lab_part.device }}"]
        format_wanted: "{{ lab_part.format }}"
        format_erased: true

    # After the format: a device that was made anew has the kernel's default settings again.
    - name: Set the host up for the device
      ansible.builtin.import_role:
        name: ssd.lab.rig
        tasks_from: tune
      vars:
        rig_devices: ["{{ lab_part.device }}"]

    - name: Keep what was read back
      ansible.builtin.set_fact:
        __lab_prepared: "{{ __lab_prepared | default({}) | combine({lab_part.device.name: results}) }}"
      vars:
        results:
          erased: "{{ erase_result.devices }}"
          formatted: "{{ format_result.devices }}"
          conditions: "{{ rig_tuning.conditions }}"
  rescue:
    - name: Record the failure
      ssd.lab.mark_failed:
        run_id: "{{ plan_result.run_id }}"
        results_dir: "{{ plan_result.results_dir }}"
        tests: ["{{ lab_part.test }}"]
        failure: "{{ ansible_failed_result }}"
