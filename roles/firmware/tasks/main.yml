---
- name: Update the firmware
  ssd.lab.firmware:
    devices: "{{ firmware_devices }}"
    image: "{{ firmware_image }}"
  register: firmware_result
