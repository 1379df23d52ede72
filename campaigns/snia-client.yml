---
name: snia-client
description: The eight tests of SNIA PTS, with the write cache on and 75% of the drive active.
tests:
  - {method: snia-iops, profile: client}
  - {method: snia-throughput, profile: client}
  - {method: snia-latency, profile: client}
  - {method: snia-wsat, profile: client}
  - {method: snia-hir, profile: client}
  - {method: snia-xsr, profile: client}
  - {method: snia-cbw, profile: client}
  - {method: snia-dirth, profile: client}
