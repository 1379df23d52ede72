---
# A review of an emulated NVMe drive in a QEMU guest. From tests/: molecule test -s nvme
driver:
  name: default
  options:
    managed: false
platforms:
  - name: rig
provisioner:
  name: ansible
  inventory:
    host_vars:
      rig:
        lab_devices:
          - {name: solo, serial: SOLO0001, destroy_data: true, raw_capacity: 50MiB}
  env:
    ANSIBLE_PIPELINING: "true"
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/../collections
    SSDLAB_RIG: rigs.guest
verifier:
  name: testinfra
  directory: checks
  options:
    p: no:cacheprovider
prerun: false
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
