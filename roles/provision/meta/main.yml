---
galaxy_info:
  author: ssdlab maintainers
  description: Take a bare host to a ready rig, and leave it so
  license: Apache-2.0
  min_ansible_version: "2.19.4"
  standalone: false
