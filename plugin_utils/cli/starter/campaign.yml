---
# Seconds in place of hours, to try the lab out. Without the last four lines, it is the published method.
name: first
tests:
  - method: enterprise
    workloads: [8k-70-30]
    precondition: {duration: 4s, max_duration: 4s, interval: 500ms}
    threads: [2]
    queue_depths: [2, 8, 32]
    step: 1s
