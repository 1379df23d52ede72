---
galaxy_info:
  author: ssdlab maintainers
  description: Leave a host as it was found
  license: Apache-2.0
  min_ansible_version: "2.19.4"
  standalone: false
