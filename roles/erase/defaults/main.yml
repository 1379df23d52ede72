---
erase_devices: "{{ lab_devices | default([]) }}"
