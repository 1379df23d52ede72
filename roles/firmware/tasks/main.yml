---
- name: Update the firmware
  ssd.lab.firmware:
    devices: "{{ firmware_devices }}"
    run_dir: "{{ plan_result.run_dir | default('') }}"
    image: "{{ firmware_image }}"
  register: firmware_result
