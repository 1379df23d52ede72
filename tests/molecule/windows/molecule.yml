---
# A short review on your own Windows host. It erases every device that the inventory lists. From tests/:
#   SSDLAB_INVENTORY=/full/path/lab.yml molecule test --scenario-name windows
driver:
  name: default
  options:
    managed: false
platforms: []
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/../collections
  inventory:
    links:
      hosts: ${SSDLAB_INVENTORY}
prerun: false
scenario:
  test_sequence: [converge, verify]
