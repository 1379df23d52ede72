---
# An execution environment for AWX. In a clone:
#   make dist && ansible-builder build -f examples/execution-environment.yml -t ssdlab-ee
version: 3

images:
  base_image:
    name: quay.io/centos/centos:stream9

dependencies:
  # ansible-builder leaves ansible-core out of what a collection requires, so ssdlab's own bounds would not hold.
  ansible_core:
    package_pip: ansible-core==2.19.15
  ansible_runner:
    package_pip: ansible-runner==2.4.3
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  galaxy:
    collections:
      - {name: ssdlab/ssd-lab-0.1.0.tar.gz, type: file}
      - name: ansible.windows
  python: [pypsrp, pywinrm]
  system: [openssh-clients, sshpass]

additional_build_files:
  - {src: ../dist/ssd-lab-0.1.0.tar.gz, dest: ssdlab}

additional_build_steps:
  append_final:
    # A host takes a fork for as long as its test runs, and the default of 1 ms between polls keeps a core busy.
    - RUN mkdir -p /etc/ansible && printf '[defaults]\nforks = 100\ninternal_poll_interval = 0.05\n' >/etc/ansible/ansible.cfg
