---
name: datasheet
description: The figures of makers' datasheets, from one preparation. Each maker's own conditions differ from these.
workloads:
  - {name: sequential-read, access: sequential, read_pct: 100, block_size: 128k, threads: 1, queue_depth: 128}
  - {name: sequential-write, access: sequential, read_pct: 0, block_size: 128k, threads: 1, queue_depth: 128}
  - {name: random-read, read_pct: 100, block_size: 4k, threads: 16, queue_depth: 32}
  - {name: random-write, read_pct: 0, block_size: 4k, threads: 16, queue_depth: 16}
  - {name: random-70-30, read_pct: 70, block_size: 4k, threads: 16, queue_depth: 16}
  - {name: read-latency, read_pct: 100, block_size: 4k, threads: 1, queue_depth: 1}
  - {name: write-latency, read_pct: 0, block_size: 4k, threads: 1, queue_depth: 1}
tests:
  - method: matrix
    name: datasheet
    workloads: [sequential-read, sequential-write, random-read, random-write, random-70-30, read-latency, write-latency]
    precondition: {max_duration: 72h}
    settle: {interval: 1min}
    step: 5min
