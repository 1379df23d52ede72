---
namespace: ssd
name: lab
version: 0.1.0
readme: README.md
authors: [ssdlab maintainers]
description: An Ansible-driven lab for benchmarking SSDs
# Galaxy requires an address, and the project has no public one yet.
repository: https://example.com/ssdlab
license: [Apache-2.0]
tags: [storage, linux, windows, tools]
