---
- name: Erase
  ssd.lab.erase:
    devices: "{{ erase_devices }}"
    run_dir: "{{ plan_result.run_dir | default('') }}"
    whole: "{{ erase_whole_drive }}"
    keep: "{{ erase_keep }}"
    settings:
      erase: "{{ erase_method }}"
      require_purge: "{{ erase_require_purge }}"
      erase_timeout: "{{ erase_timeout }}"
      erase_stall: "{{ erase_stall }}"
  register: erase_result
