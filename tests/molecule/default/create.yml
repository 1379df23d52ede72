---
- name: Build the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start sshd and InfluxDB, and attach two loop devices
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, rigs.lab, up, "{{ molecule_ephemeral_directory }}/lab"]
        chdir: "{{ playbook_dir }}/../.."
        creates: "{{ molecule_ephemeral_directory }}/lab"

    - name: Put the host in the inventory
      ansible.builtin.copy:
        content: "{{ {'all': {'hosts': {'rig': lookup('ansible.builtin.file', variables) | from_json}}} | to_json }}"
        dest: "{{ molecule_ephemeral_directory }}/inventory/lab.json"
        mode: "0600"
      vars:
        variables: "{{ molecule_ephemeral_directory }}/lab/variables.json"
