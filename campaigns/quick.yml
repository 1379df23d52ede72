---
name: quick
description: Two workloads of the campaign storagereview, with seconds for hours, to try the lab out.
telemetry_interval: 1s
formats:
  - name: stock
  - {name: high-performance, capacity: 80%}
tests:
  - method: enterprise
    workloads: [4k, 8k-70-30]
    # Filling a whole drive for each test would take hours.
    fill: {when: files}
    precondition: {duration: 4s, max_duration: 6s, interval: 500ms, threads: 16, queue_depth: 16}
    threads: [2, 4, 8, 16]
    queue_depths: [2, 4, 8, 16]
    step: 1s
