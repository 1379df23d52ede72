---
- name: Leave the host as it was found
  block:
    - name: Restore the host
      ansible.builtin.import_role:
        name: ssd.lab.restore
      vars:
        restore_layouts: "{{ lab_restore | default(true) }}"
  rescue:
    - name: Keep the reason for the run's last lines
      ansible.builtin.set_fact:
        __lab_unrestored: "{{ ansible_failed_result.msg | default('no reason was given') }}"
