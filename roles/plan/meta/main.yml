---
galaxy_info:
  author: ssdlab maintainers
  description: Check a campaign against all hosts, print the plan, and create or resume the run
  license: Apache-2.0
  min_ansible_version: "2.19.4"
  standalone: false
