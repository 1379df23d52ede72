---
firmware_devices: "{{ lab_devices | default([]) }}"
firmware_image: "{{ lab_firmware | default({}) }}"
