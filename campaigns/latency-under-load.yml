---
name: latency-under-load
description: >-
  Latency from a twentieth of the peak to nearly all of it, with SSD-iq's random arrivals, and that of reads beside
  StorScore's writers.
workloads:
  - name: reads-beside-random-writes
    jobs:
      - &reader {name: reader, read_pct: 100, block_size: 4k, threads: 1, queue_depth: 1, rate: 1000}
      - &writer {name: writer, read_pct: 0, block_size: 256k, align: 256k, threads: 1, queue_depth: 4}
  - name: reads-beside-sequential-writes
    jobs:
      - *reader
      - {<<: *writer, access: sequential}
tests:
  - method: matrix
    name: latency-under-load
    block_sizes: [4k]
    read_pcts: [100, 70, 0]
    workloads: [reads-beside-random-writes, reads-beside-sequential-writes]
    threads: [8]
    queue_depths: [64]
    rates: [5%, 10%, 25%, 50%, 75%, 90%, 95%]
    arrival: poisson
    precondition: {max_duration: 72h}
    step: {precision: 1%, min: 30s, max: 30min}
