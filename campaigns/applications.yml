---
name: applications
description: A drive as applications use it, through a file system, with etcd's log, a model's checkpoint and a KV cache.
# These loads are modelled on the sources that they name. None is that source's own benchmark, and their figures are
# no MLPerf results.
filesystem: auto
workloads:
  # IBM's "Using fio to tell whether your storage is fast enough for etcd" (2019), which also gives the gate's 10 ms.
  - {name: etcd-log, access: sequential, read_pct: 0, block_size: 2300, sync: fdatasync, buffered: true,
     threads: 1, queue_depth: 1, file_size: 22MiB, once: true}
  # MLPerf Storage's checkpoint of Llama 3 8B: 105 GB from 8 ranks, each to a new file, synced, and read back with the
  # cache dropped. The slowest rank counts. The size of the blocks is ssdlab's choice.
  - {name: checkpoint, access: sequential, read_pct: 0, block_size: 4M, buffered: true,
     threads: 8, queue_depth: 1, file_size: 13GB, allocate: false, once: true, read_back: true}
  # The block traces of DeepSpeed and FlexGen with a KV cache on NVMe, from @Large Research's talk at CHEOPS 2025:
  # mostly 128 KiB, with 2.0 GiB/s of reads and 11 MiB/s of writes. Here the readers go as fast as the drive lets them.
  - name: kv-cache
    jobs:
      - {name: reader, read_pct: 100, block_size: 128k, threads: 4, queue_depth: 8}
      - {name: writer, read_pct: 0, block_size: 128k, access: sequential, threads: 1, queue_depth: 1, rate: 11MiB/s}
tests:
  - method: matrix
    name: applications
    workloads: [etcd-log, checkpoint, kv-cache]
    # The fill leaves the drive as full as one in service. None of these loads keeps its collector busy.
    precondition: false
    step: 60s
gates:
  # etcd's target is for a disk as it is found, and its test has no preconditioning either.
  - {workload: etcd-log, metric: sync_p99, max: 10ms, accept: [not_saturated]}
