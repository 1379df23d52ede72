---
format_devices: "{{ lab_devices | default([]) }}"
format_wanted: {name: stock}
