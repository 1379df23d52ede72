---
volume_state: present
volume_prepared:
  - erased: "{{ erase_result.devices | default([]) }}"
    formatted: "{{ format_result.devices | default([]) }}"
    conditions: "{{ rig_tuning.conditions | default({}) }}"
