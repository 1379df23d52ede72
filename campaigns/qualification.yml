---
name: qualification
description: A drive against its datasheet and against the drive that it would replace, to a yes or a no.
incumbent: incumbent
workloads:
  - {name: sequential-read, access: sequential, read_pct: 100, block_size: 128k, threads: 1, queue_depth: 128}
  - {name: sequential-write, access: sequential, read_pct: 0, block_size: 128k, threads: 1, queue_depth: 128}
  - {name: random-read, read_pct: 100, block_size: 4k, threads: 16, queue_depth: 32, rated_as: read_iops,
     rates: &rates [25%, 50%, 75%, 90%]}
  - {name: random-write, read_pct: 0, block_size: 4k, threads: 16, queue_depth: 16, rated_as: write_iops}
  - {name: random-70-30, read_pct: 70, block_size: 4k, threads: 16, queue_depth: 16, rated_as: mixed_iops, rates: *rates}
  - {name: read-latency, read_pct: 100, block_size: 4k, threads: 1, queue_depth: 1, rated_as: read_latency}
  - {name: write-latency, read_pct: 0, block_size: 4k, threads: 1, queue_depth: 1, rated_as: write_latency}
  # Both rates are fixed, so that two drives have the same load. The writer's is about 4 TB a day.
  - name: reads-beside-writes
    jobs:
      - {name: reader, read_pct: 100, block_size: 4k, threads: 1, queue_depth: 1, rate: 500}
      - {name: writer, read_pct: 0, block_size: 128k, align: 128k, threads: 1, queue_depth: 4, rate: 50MB/s}
  - {name: sync-write, access: sequential, read_pct: 0, block_size: 4k, sync: fdatasync, threads: 1, queue_depth: 1}
  - {name: rated-write, read_pct: 0, block_size: 4k, rated_as: write_iops}
tests:
  # This comes first, since a drive that loses data is spared the rest.
  - {method: integrity}
  - method: matrix
    name: performance
    workloads: [sequential-read, sequential-write, random-read, random-write, random-70-30, read-latency, write-latency,
                reads-beside-writes, sync-write]
    arrival: poisson
    precondition: {workload: rated-write, max_duration: 72h}
    step: {precision: 1%, min: 30s, max: 30min}
# A decision lists misses in this order, so causes stand before their effects. The 10 ms of syncs are etcd's target,
# and the other limits are ssdlab's choice.
gates:
  - {name: No stall over 1 s, metric: longest_stall, max: 1s}
  - {name: No I/O takes over 1 s, metric: max, max: 1s, workload: [random-read, random-write], rate: peak}
  - {name: Half its speed at all times, metric: consistency, min: 50%, workload: [random-read, random-write], rate: peak}
  - {name: 90% of its datasheet, of_claimed: 90%}
  - {name: Speed within 10% of the incumbent, regression: 10%, against: incumbent, rate: peak}
  - {name: 99% within 10 ms at half load, metric: p99, max: 10ms, rate: 50%}
  - {name: 99% of reads within 10 ms beside a writer, metric: p99, max: 10ms, job: reader}
  - {name: 99% of syncs within 10 ms, metric: sync_p99, max: 10ms, workload: sync-write}
  - {name: No new media errors, metric: new_media_errors, max: 0}
