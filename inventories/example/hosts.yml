---
# Copy this folder, and put in your own hosts and serials. Every device listed here is erased.
all:
  vars:
    # Optional. Keep the token in a vault or in the environment.
    lab_influxdb:
      url: http://localhost:8086
      org: lab
      bucket: ssdlab
      token: "{{ lookup('ansible.builtin.env', 'INFLUX_TOKEN') }}"
  children:
    linux:
      vars:
        ansible_become: true
      hosts:
        rig1.example.com:
          lab_devices:
            - {name: sn150, serial: "ABC123", raw_capacity: 2048GiB, destroy_data: true}
        rig2.example.com:
          lab_devices:
            - {name: second-namespace, serial: "DEF456", namespace: 2, destroy_data: true}
            - {name: sas, wwn: "0x5000000000000001", destroy_data: true}
            - {name: iodrive, path: /dev/fioa, vendor: fusion-io, factory_capacity: 320GB, destroy_data: true}
    windows:
      vars:
        ansible_connection: psrp
        ansible_user: Administrator
        ansible_password: "{{ lookup('ansible.builtin.env', 'WINDOWS_PASSWORD') }}"
      hosts:
        win1.example.com:
          lab_devices:
            - {name: sn150, serial: "GHI789", raw_capacity: 2048GiB, destroy_data: true}
