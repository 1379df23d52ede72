---
formats:
  - {name: high-performance, capacity: 80%}
tests:
  - method: enterprise
    workloads: [8k-70-30]
    precondition: {duration: 2s, max_duration: 2s, interval: 250ms, threads: 2}
    threads: [1, 2]
    queue_depths: [2, 16]
    step: 1s
