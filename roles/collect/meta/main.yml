---
galaxy_info:
  author: ssdlab maintainers
  description: Move results from a host to the results folder
  license: Apache-2.0
  min_ansible_version: "2.19.4"
  standalone: false
