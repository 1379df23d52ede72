---
# A review over SSH, on a loop device, published to InfluxDB. Needs root. From tests/: molecule test
driver:
  name: default
  options:
    managed: false
platforms:
  - name: rig
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/../collections
    SSDLAB_RIG: rigs.lab
verifier:
  name: testinfra
  directory: checks
  options:
    p: no:cacheprovider
prerun: false
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
