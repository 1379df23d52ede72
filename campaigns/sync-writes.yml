---
name: sync-writes
description: Writes that wait for the flash, as in Ceph's journal test and PostgreSQL's pg_test_fsync, on the raw drive.
workloads:
  - {name: ceph-journal, access: sequential, read_pct: 0, block_size: 4k, sync: o_sync, queue_depth: 1}
  # PostgreSQL's log is kept in files of 16 MiB.
  - &wal
    name: postgresql-o_dsync
    access: sequential
    read_pct: 0
    block_size: 8k
    range: [0%, 16MiB]
    threads: 1
    queue_depth: 1
    sync: o_dsync
  - {<<: *wal, name: postgresql-fdatasync, sync: fdatasync}
  - {<<: *wal, name: postgresql-fsync, sync: fsync}
  - {<<: *wal, name: postgresql-o_sync, sync: o_sync}
tests:
  - method: matrix
    name: sync-writes
    workloads: [ceph-journal, postgresql-o_dsync, postgresql-fdatasync, postgresql-fsync, postgresql-o_sync]
    threads: [1, 2, 4, 8, 16]
    precondition: false
    step: 60s
