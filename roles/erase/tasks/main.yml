---
- name: Erase
  ssd.lab.erase:
    devices: "{{ erase_devices }}"
  register: erase_result
