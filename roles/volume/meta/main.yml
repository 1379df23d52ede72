---
galaxy_info:
  author: ssdlab maintainers
  description: Build the volume of a planned test, or take it down
  license: Apache-2.0
  min_ansible_version: "2.19.4"
  standalone: false
