---
galaxy_info:
  author: ssdlab maintainers
  description: Update the firmware of drives of one model
  license: Apache-2.0
  min_ansible_version: "2.19.4"
  standalone: false
