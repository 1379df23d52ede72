---
name: client
description: CrystalDiskMark's loads on an almost empty drive, and TechPowerUp's way to find the size of the SLC cache.
# Its loads stay as they were published, whatever the drive's indirection unit.
align_to_unit: false
formats:
  - name: stock
  - {name: 1GiB, capacity: 1GiB}
workloads:
  - {name: seq1m-q8t1-read, read_pct: 100, access: sequential, block_size: 1M, threads: 1, queue_depth: 8}
  - {name: seq1m-q1t1-read, read_pct: 100, access: sequential, block_size: 1M, threads: 1, queue_depth: 1}
  - {name: seq128k-q32t1-read, read_pct: 100, access: sequential, block_size: 128k, threads: 1, queue_depth: 32}
  - {name: rnd4k-q32t16-read, read_pct: 100, access: random, block_size: 4k, threads: 16, queue_depth: 32}
  - {name: rnd4k-q32t1-read, read_pct: 100, access: random, block_size: 4k, threads: 1, queue_depth: 32}
  - {name: rnd4k-q1t1-read, read_pct: 100, access: random, block_size: 4k, threads: 1, queue_depth: 1}
  - {name: seq1m-q8t1-write, read_pct: 0, access: sequential, block_size: 1M, threads: 1, queue_depth: 8}
  - {name: seq1m-q1t1-write, read_pct: 0, access: sequential, block_size: 1M, threads: 1, queue_depth: 1}
  - {name: seq128k-q32t1-write, read_pct: 0, access: sequential, block_size: 128k, threads: 1, queue_depth: 32}
  - {name: rnd4k-q32t16-write, read_pct: 0, access: random, block_size: 4k, threads: 16, queue_depth: 32}
  - {name: rnd4k-q32t1-write, read_pct: 0, access: random, block_size: 4k, threads: 1, queue_depth: 32}
  - {name: rnd4k-q1t1-write, read_pct: 0, access: random, block_size: 4k, threads: 1, queue_depth: 1}
tests:
  - method: matrix
    name: crystal
    formats: [1GiB]
    workloads:
      - seq1m-q8t1-read
      - seq1m-q1t1-read
      - seq128k-q32t1-read
      - rnd4k-q32t16-read
      - rnd4k-q32t1-read
      - rnd4k-q1t1-read
      - seq1m-q8t1-write
      - seq1m-q1t1-write
      - seq128k-q32t1-write
      - rnd4k-q32t16-write
      - rnd4k-q32t1-write
      - rnd4k-q1t1-write
    precondition: false
    ramp: 5s
    step: 15s
  - method: matrix
    name: slc-cache
    formats: [stock]
    fill: {block_size: 1M, interval: 500ms}
    workloads: [seq1m-q8t1-read]
    precondition: false
