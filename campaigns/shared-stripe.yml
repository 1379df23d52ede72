---
name: shared-stripe
description: All of a host's drives in one stripe, driven by local generators and then by clients over SMB.
tests:
  - method: shared
    volume: {layout: stripe, chunk: 64k, file_size: 50GB}
    origins: [local, remote]
    workloads: [8k-70-30]
    fixed: {duration: 6h, interval: 60s, threads: 16, queue_depth: 16}
    threads: [2, 4, 8, 16]
    queue_depths: [2, 4, 8, 16]
    step: 60s
