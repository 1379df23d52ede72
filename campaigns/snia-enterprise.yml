---
name: snia-enterprise
description: The eight tests of SNIA PTS, with the write cache off and the whole drive active.
tests:
  - method: snia-iops
  - method: snia-throughput
  - method: snia-latency
  - method: snia-wsat
  - method: snia-hir
  - method: snia-xsr
  - method: snia-cbw
  - method: snia-dirth
