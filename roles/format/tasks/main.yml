---
- name: Format
  ssd.lab.format:
    devices: "{{ format_devices }}"
    format: "{{ format_wanted }}"
  register: format_result
