---
# As it is, this tests a file on this machine and touches no drive.
all:
  vars:
    lab_campaign: campaign.yml
  hosts:
    localhost:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
      lab_devices:
        - {name: scratch, file: ~/.ssdlab/scratch.img, size: 256MiB}

    # `ansible-playbook ssd.lab.discover` lists a host's drives. Everything on one that is named here is erased.
    # rig1.example.com:
    #   ansible_become: true
    #   lab_devices:
    #     - {name: my-drive, serial: "ABC123", destroy_data: true}
