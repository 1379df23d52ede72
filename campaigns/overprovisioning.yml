---
name: overprovisioning
description: What giving up capacity buys. Steady 4 KiB random writes, StorageReview's load, at six capacities.
formats:
  - name: stock
  - {name: 95-percent, capacity: 95%}
  - {name: 90-percent, capacity: 90%}
  - {name: 80-percent, capacity: 80%}
  - {name: 70-percent, capacity: 70%}
  - {name: 60-percent, capacity: 60%}
tests:
  - method: matrix
    name: overprovisioning
    workloads: [4k-write]
    precondition: {max_duration: 72h}
    threads: [16]
    queue_depths: [16]
    step: {precision: 1%, min: 1min, max: 1h}
