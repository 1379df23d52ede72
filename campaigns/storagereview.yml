---
name: storagereview
description: StorageReview's enterprise synthetic workload analysis, at full length.
formats:
  - name: stock
  - {name: high-performance, capacity: 80%}
tests:
  - method: enterprise
    workloads: [4k, 8k-70-30, fileserver, webserver]
    precondition: {duration: 6h, max_duration: 12h, interval: 60s, threads: 16, queue_depth: 16}
    threads: [2, 4, 8, 16]
    queue_depths: [2, 4, 8, 16]
    step: 60s
