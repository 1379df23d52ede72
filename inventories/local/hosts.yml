---
all:
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      lab_devices:
        - {name: scratch, file: ~/.ssdlab/scratch.img, size: 256MiB}
