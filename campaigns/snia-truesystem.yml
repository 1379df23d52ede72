---
name: snia-truesystem
description: True System's variant of SNIA PTS Enterprise 1.1, from its review of the HGST SN150.
tests:
  - method: snia-iops
    threads: 16
    queue_depth: 16
    block_sizes: [1024k, 128k, 64k, 32k, 16k, 8k, 4k]
    rule: band
    min_rounds: 25
  - {method: snia-throughput, queue_depth: 128, rule: band, min_rounds: 25}
  - {method: snia-latency, queue_depth: 1, block_sizes: [8k, 4k], histogram: 0, rule: band, min_rounds: 25}
  - {method: snia-latency, queue_depth: 32, block_sizes: [8k, 4k], histogram: 0, rule: band, min_rounds: 25}
  - {method: snia-wsat, round: 1min, until: time, max_duration: 600min, rule: band}
  - {method: snia-hir, until: saturated, rule: band}
