---
namespace: ssd
name: lab
version: 0.1.0
readme: README.md
authors: [ssdlab maintainers]
description: An Ansible-driven lab for benchmarking SSDs
license: [Apache-2.0]
tags: [storage, linux, windows, tools]
