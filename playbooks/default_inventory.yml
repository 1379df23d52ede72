---
# An installed ssdlab has no ansible.cfg to name the local inventory.
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Refuse an inventory without hosts
      ansible.builtin.fail:
        msg: "The inventory {{ ansible_inventory_sources | join(', ') }} is missing, invalid or has no hosts"
      when:
        - groups.all is falsy
        - ansible_inventory_sources | difference(['/etc/ansible/hosts']) is truthy

    - name: Test a scratch file on this machine when no inventory was given
      ansible.builtin.add_host:
        name: localhost
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        lab_devices: "{{ (lookup('ansible.builtin.file', local) | from_yaml).all.hosts.localhost.lab_devices }}"
      vars:
        local: "{{ playbook_dir }}/../inventories/local/hosts.yml"
      when: groups.all is falsy
      changed_when: false
