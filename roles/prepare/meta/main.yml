---
galaxy_info:
  author: ssdlab maintainers
  description: Erase and format drives under Linux, for a test under Windows
  license: Apache-2.0
  min_ansible_version: "2.19.4"
  standalone: false
