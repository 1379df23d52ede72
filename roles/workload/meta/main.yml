---
galaxy_info:
  author: ssdlab maintainers
  description: Run a campaign's tests on devices as they are
  license: Apache-2.0
  min_ansible_version: "2.19.4"
  standalone: false
