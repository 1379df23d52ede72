---
name: sync-writes
description: Writes that wait for the flash, as in Ceph's journal test and PostgreSQL's pg_test_fsync, on the raw drive.
# Its loads stay as they were published, whatever the drive's indirection unit.
align_to_unit: false
workloads:
  - {name: ceph-journal, access: sequential, read_pct: 0, block_size: 4k, sync: o_sync, queue_depth: 1}
  # PostgreSQL's log is kept in files of 16 MiB.
  - {name: postgresql-o_dsync, sync: o_dsync, access: sequential, read_pct: 0, block_size: 8k,
     range: [0%, 16MiB], threads: 1, queue_depth: 1}
  - {name: postgresql-fdatasync, sync: fdatasync, access: sequential, read_pct: 0, block_size: 8k,
     range: [0%, 16MiB], threads: 1, queue_depth: 1}
  - {name: postgresql-fsync, sync: fsync, access: sequential, read_pct: 0, block_size: 8k,
     range: [0%, 16MiB], threads: 1, queue_depth: 1}
  - {name: postgresql-o_sync, sync: o_sync, access: sequential, read_pct: 0, block_size: 8k,
     range: [0%, 16MiB], threads: 1, queue_depth: 1}
tests:
  - method: matrix
    name: sync-writes
    workloads: [ceph-journal, postgresql-o_dsync, postgresql-fdatasync, postgresql-fsync, postgresql-o_sync]
    threads: [1, 2, 4, 8, 16]
    # As in both sources. Linux follows such a write with a flush, and gives a queued one FUA alone.
    engine: synchronous
    # This engine has no queue, so the fill keeps the drive busy with large blocks.
    fill: {block_size: 4M, queue_depth: 1}
    precondition: false
    step: 60s
