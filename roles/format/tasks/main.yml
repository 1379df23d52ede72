---
- name: Format
  ssd.lab.format:
    devices: "{{ format_devices }}"
    run_dir: "{{ plan_result.run_dir | default('') }}"
    format: "{{ format_wanted }}"
    erased: "{{ format_erased }}"
    settings: {erase: "{{ format_erase_method }}"}
  register: format_result
