---
name: modern
description: The enterprise method for large, fast drives; filled, written until saturated, and swept to higher depths.
tests:
  - method: enterprise
    workloads: [4k, 8k-70-30, fileserver, webserver]
    fill: true
    precondition: {until: saturated, fast: true, max_duration: 72h, read_pct: 0, threads: 16, queue_depth: 16}
    threads: [1, 4, 16]
    queue_depths: [1, 4, 16, 32, 64, 128]
    sweep_4k: true
    small_blocks: round_up
