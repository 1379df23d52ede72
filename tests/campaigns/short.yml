---
formats:
  - name: stock
  - {name: high-performance, capacity: 80%}
tests:
  - method: enterprise
    workloads: [4k, fileserver]
    fill: true
    precondition: {duration: 2s, interval: 250ms, threads: 4}
    threads: [2, 16]
    queue_depths: [2, 16]
    step: 1s
