---
restore_devices: "{{ lab_devices | default([]) }}"
restore_layouts: true
restore_take_over: false
