---
- name: Take the lab down
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the servers and detach the loop devices
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, rigs.lab, down, "{{ molecule_ephemeral_directory }}/lab"]
        chdir: "{{ playbook_dir }}/../.."
        removes: "{{ molecule_ephemeral_directory }}/lab"
