---
- name: Format
  ssd.lab.format:
    devices: "{{ format_devices }}"
    format: "{{ format_wanted }}"
    erased: "{{ format_erased }}"
    settings: {erase: "{{ format_erase_method }}"}
  register: format_result
