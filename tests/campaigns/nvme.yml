---
formats:
  - name: stock
  - {name: high-performance, capacity: 80%}
  - {name: 4kn, sector_size: 4096, write_cache: false}
require_purge: true
tests:
  - method: enterprise
    workloads: [8k-70-30]
    precondition: {duration: 2s, max_duration: 2s, interval: 400ms, threads: 1, queue_depth: 8}
    threads: [1]
    queue_depths: [4]
    step: 1s
