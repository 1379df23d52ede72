---
galaxy_info:
  author: ssdlab maintainers
  description: Install and load the devices' drivers
  license: Apache-2.0
  min_ansible_version: "2.19.4"
  standalone: false
