---
- name: Verify
  hosts: all
  gather_facts: false
  vars:
    results: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/results"
    run: "{{ lookup('ansible.builtin.pipe', 'ls -dt ' ~ results | quote ~ '/*').splitlines() | first }}"
    manifest: "{{ lookup('ansible.builtin.file', run ~ '/manifest.json') | from_json }}"
    own: "{{ manifest.tests | selectattr('host', 'eq', inventory_hostname) }}"
  tasks:
    - name: See that each device was erased, measured and collected
      ansible.builtin.assert:
        that:
          - manifest.hosts[inventory_hostname].platform.os == 'windows'
          - own | length == lab_devices | length
          - own | map(attribute='status') | unique == ['ok']
          - own | map(attribute='engine') | unique == ['windowsaio']
          - own | map(attribute='erase.markers') | min > 1
          - own | selectattr('left_on') | length == 0
        success_msg: "The report is {{ run }}/report.html"

    - name: Look for anything that is left to restore
      ssd.lab.restore:
        devices: "{{ lab_devices }}"
        take_over: true
      check_mode: true
      register: left
      failed_when: left.failed or left.changed
