---
name: datasheet
description: The figures of makers' datasheets, from one preparation. Each maker's own conditions differ from these.
workloads:
  - {name: sequential-read, access: sequential, read_pct: 100, block_size: 128k, threads: 1, queue_depth: 128}
  - {name: sequential-write, access: sequential, read_pct: 0, block_size: 128k, threads: 1, queue_depth: 128}
  - {name: random-read, read_pct: 100, block_size: 4k, threads: 16, queue_depth: 32, rated_as: read_iops}
  - {name: random-write, read_pct: 0, block_size: 4k, threads: 16, queue_depth: 16, rated_as: write_iops}
  - {name: random-70-30, read_pct: 70, block_size: 4k, threads: 16, queue_depth: 16, rated_as: mixed_iops}
  - {name: read-latency, read_pct: 100, block_size: 4k, threads: 1, queue_depth: 1, rated_as: read_latency}
  - {name: write-latency, read_pct: 0, block_size: 4k, threads: 1, queue_depth: 1, rated_as: write_latency}
  - {name: rated-write, read_pct: 0, block_size: 4k, rated_as: write_iops}
tests:
  - method: matrix
    name: datasheet
    workloads: [sequential-read, sequential-write, random-read, random-write, random-70-30, read-latency, write-latency]
    precondition: {workload: rated-write, max_duration: 72h}
    step: {precision: 1%, min: 30s, max: 1h}
