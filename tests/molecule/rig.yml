---
# Creates or destroys a scenario's rig, which is a module in tests/rigs.
- name: Bring the rig up or down
  hosts: localhost
  gather_facts: false
  vars:
    folder: "{{ molecule_ephemeral_directory }}/lab"
    rig: "{{ lookup('ansible.builtin.env', 'SSDLAB_RIG') }}"
  tasks:
    - name: Start or stop its servers and devices
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, "{{ rig }}", "{{ direction }}", "{{ folder }}"]
        chdir: "{{ playbook_dir }}/.."
      changed_when: true

    - name: Put the host in the inventory
      ansible.builtin.copy:
        content: "{{ {'all': {'hosts': {'rig': lookup('ansible.builtin.file', variables) | from_json}}} | to_json }}"
        dest: "{{ molecule_ephemeral_directory }}/inventory/lab.json"
        mode: "0600"
      vars:
        variables: "{{ folder }}/variables.json"
      when: direction == 'up'
