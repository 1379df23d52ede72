---
galaxy_info:
  author: ssdlab maintainers
  description: Make a host ready for testing
  license: Apache-2.0
  min_ansible_version: "2.19.4"
  standalone: false
