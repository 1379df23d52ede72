---
- name: Reboot
  ansible.builtin.reboot:
    msg: ssdlab is changing a storage driver
    reboot_timeout: "{{ driver_reboot_timeout_s }}"
  # The task after it reports a host that stays away, as a failure that `rescue` sees.
  ignore_unreachable: true
