---
name: hyperscale
description: The mixes, trim rates and targets of Meta's FioSynth (its suites of 1H25). It is no test of conformance.
# Its loads stay as they were published, whatever the drive's indirection unit.
align_to_unit: false
watchdog: 30min
# FioSynth's targets are for the latency that fio reports, so the gates hold that, and not the response time.
latency: fio
workloads:
  - name: l2r6
    per_tb: true
    jobs:
      - {name: reader, read_pct: 100, block_size: {4k: 28, 8k: 9, 16k: 8, 32k: 9, 64k: 11, 128k: 35}, threads: 1,
         queue_depth: 13, range: [10.5%, 90.5%], rate: 76MiB/s, fio_options: {percentage_random: 65}}
      - {name: writer-1, read_pct: 0, block_size: 512k, align: 512k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 128, pause: 1164.8ms}, fio_options: {percentage_random: 25}}
      - {name: writer-2, read_pct: 0, block_size: 512k, align: 512k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 160, pause: 2329.6ms}, fio_options: {percentage_random: 25}}
      - {name: trimmer-1, trim: true, access: sequential, block_size: 2G, threads: 1, queue_depth: 1, range: [0%, 10%],
         burst: {ios: 1, pause: 27.3s}}
      - {name: trimmer-2, trim: true, access: sequential, block_size: 64M, threads: 1, queue_depth: 10,
         range: [0%, 10%], burst: {ios: 10, pause: 11.648s}}
  - name: l2r9
    per_tb: true
    jobs:
      - {name: reader, read_pct: 100, block_size: {4k: 28, 8k: 9, 16k: 8, 32k: 9, 64k: 11, 128k: 35}, threads: 1,
         queue_depth: 13, range: [10.5%, 90.5%], rate: 76MiB/s, fio_options: {percentage_random: 65}}
      - {name: writer-1, read_pct: 0, block_size: 512k, align: 512k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 128, pause: 873.6ms}, fio_options: {percentage_random: 25}}
      - {name: writer-2, read_pct: 0, block_size: 512k, align: 512k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 160, pause: 1747.2ms}, fio_options: {percentage_random: 25}}
      - {name: trimmer-1, trim: true, access: sequential, block_size: 2G, threads: 1, queue_depth: 1, range: [0%, 10%],
         burst: {ios: 1, pause: 20.475s}}
      - {name: trimmer-2, trim: true, access: sequential, block_size: 64M, threads: 1, queue_depth: 10,
         range: [0%, 10%], burst: {ios: 10, pause: 8.736s}}
  - name: myrocks
    per_tb: true
    jobs:
      - {name: reader, read_pct: 100, block_size: {4k: 8, 8k: 68, 16k: 12, 128k: 12}, threads: 1, queue_depth: 20,
         range: [10.5%, 90.5%], rate: 231MiB/s}
      - {name: writer-1, read_pct: 0, block_size: 4k, align: 4k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 32, pause: 79.352ms}, fio_options: {percentage_random: 33}}
      - {name: writer-2, read_pct: 0, block_size: 32k, align: 32k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 32, pause: 79.352ms}, fio_options: {percentage_random: 33}}
      - {name: writer-3, read_pct: 0, block_size: 64k, align: 64k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 64, pause: 79.352ms}, fio_options: {percentage_random: 33}}
      - {name: writer-4, read_pct: 0, block_size: 512k, align: 512k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 42, pause: 364ms}, fio_options: {percentage_random: 25}}
      - {name: trimmer-1, trim: true, access: sequential, block_size: 1M, threads: 1, queue_depth: 3, range: [0%, 10%],
         burst: {ios: 3, pause: 131.04s}}
      - {name: trimmer-2, trim: true, access: sequential, block_size: 8M, threads: 1, queue_depth: 1, range: [0%, 10%],
         burst: {ios: 5, pause: 4804.8ms}}
      - {name: trimmer-3, trim: true, access: sequential, block_size: 16M, threads: 1, queue_depth: 1, range: [0%, 10%],
         burst: {ios: 5, pause: 4804.8ms}}
  - name: fleaf
    per_tb: true
    jobs:
      - {name: reader, read_pct: 100, block_size: {4k: 58, 8k: 18, 16k: 8, 32k: 7, 64k: 5, 128k: 3, 256k: 1},
         threads: 3, queue_depth: 10, range: [10.5%, 90.5%], rate: 354MiB/s}
      - {name: writer-1, read_pct: 0, block_size: 512k, align: 512k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 25, pause: 87.36ms}, fio_options: {percentage_random: 2}}
      - {name: trimmer-1, trim: true, access: sequential, block_size: 2300M, threads: 1, queue_depth: 1,
         range: [0%, 10%], burst: {ios: 3, pause: 69.16s}}
  - name: b-cache
    per_tb: true
    jobs:
      - {name: reader, read_pct: 100, block_size: 4k, threads: 1, queue_depth: 13, range: [0%, 95%], rate: 319MiB/s,
         fio_options: {percentage_random: 94}}
      - {name: burst-reader, read_pct: 100, block_size: 128k, align: 128k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 600, pause: 17.472s}, fio_options: {percentage_random: 94}}
      - {name: writer-1, read_pct: 0, block_size: 2M, align: 2M, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 32, pause: 465.92ms}, fio_options: {percentage_random: 10}}
      - {name: writer-2, read_pct: 0, block_size: 2M, align: 2M, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 32, pause: 7.28s}, fio_options: {percentage_random: 10}}
      - {name: writer-3, read_pct: 0, block_size: 128k, align: 128k, threads: 1, queue_depth: 1, range: [0%, 90%],
         burst: {ios: 3000, pause: 39.312s}, fio_options: {percentage_random: 10}}
  - name: search-lm
    jobs:
      - {name: reader, read_pct: 100, block_size: {4k: 16, 8k: 50, 16k: 12, 32k: 8, 64k: 6, 128k: 4, 256k: 4},
         threads: 1, queue_depth: 32, range: [5.25%, 100%], rate: 2612MiB/s}
      - {name: burst-reader, read_pct: 100, block_size: {4k: 16, 8k: 50, 16k: 12, 32k: 8, 64k: 6, 128k: 4, 256k: 4},
         threads: 5, queue_depth: 50, range: [5.25%, 100%], burst: {ios: 256, pause: 163.8ms}}
      - {name: writer-1, read_pct: 0, block_size: 512k, align: 512k, threads: 1, queue_depth: 1, range: [0%, 100%],
         burst: {ios: 150, pause: 5.46s}, fio_options: {percentage_random: 2}}
      - {name: trimmer-1, trim: true, access: sequential, block_size: 64M, threads: 1, queue_depth: 1, range: [0%, 5%],
         burst: {ios: 15, pause: 27.3s}}
      - {name: trimmer-2, trim: true, access: sequential, block_size: 1G, threads: 1, queue_depth: 1, range: [0%, 5%],
         burst: {ios: 3, pause: 27.3s}}
  - {name: trim-4k, trim: true, block_size: 4k, align: 4k}
  - {name: trim-64k, trim: true, block_size: 64k, align: 64k}
  - {name: trim-1M, trim: true, block_size: 1M, align: 1M}
  - {name: trim-2M, trim: true, block_size: 2M, align: 2M}
  - {name: trim-4M, trim: true, block_size: 4M, align: 4M}
  - {name: trim-8M, trim: true, block_size: 8M, align: 8M}
  - {name: trim-16M, trim: true, block_size: 16M, align: 16M}
  - {name: trim-32M, trim: true, block_size: 32M, align: 32M}
  - {name: trim-64M, trim: true, block_size: 64M, align: 64M}
  - {name: trim-128M, trim: true, block_size: 128M, align: 128M}
  - {name: trim-256M, trim: true, block_size: 256M, align: 256M}
  - {name: trim-512M, trim: true, block_size: 512M, align: 512M}
  - {name: trim-1G, trim: true, block_size: 1G, align: 1G}
  - {name: trim-2G, trim: true, block_size: 2G, align: 1G}
  - {name: trim-3G, trim: true, block_size: 3G, align: 1G}
tests:
  - method: matrix
    name: flash-mixes
    workloads: [l2r6, l2r9, myrocks, fleaf]
    precondition: {max_duration: 72h}
    settle: {interval: 10min, max_duration: 1h}
    alone: false
    step: 1h
    interval: 1min
  - method: matrix
    name: cache-and-search
    workloads: [b-cache, search-lm]
    precondition: {max_duration: 72h}
    settle: {interval: 10min, max_duration: 1h}
    alone: false
    step: 20min
    interval: 1min
  - method: matrix
    name: trim-rates
    workloads:
      - trim-4k
      - trim-64k
      - trim-1M
      - trim-2M
      - trim-4M
      - trim-8M
      - trim-16M
      - trim-32M
      - trim-64M
      - trim-128M
      - trim-256M
      - trim-512M
      - trim-1G
      - trim-2G
      - trim-3G
    threads: [1]
    queue_depths: [1]
    precondition: false
    ramp: 0
    step: 60s
# The mixes trim the same blocks again and again, and FioSynth's targets allow for that.
gates:
  - {workload: [l2r6, l2r9], metric: read_bandwidth, min: 68MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: l2r6, metric: write_bandwidth, min: 72MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: l2r6, metric: trim_bandwidth, min: 117MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: l2r9, metric: write_bandwidth, min: 93MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: l2r9, metric: trim_bandwidth, min: 156MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: myrocks, metric: read_bandwidth, min: 210MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: myrocks, metric: write_bandwidth, min: 101MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: myrocks, metric: trim_bandwidth, min: 22MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: fleaf, metric: read_bandwidth, min: 320MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: fleaf, metric: write_bandwidth, min: 87MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: fleaf, metric: trim_bandwidth, min: 89MiB/s, per_tb: true, accept: unwritten_trims}
  - {workload: b-cache, metric: read_bandwidth, min: 164MiB/s, per_tb: true}
  - {workload: b-cache, metric: write_bandwidth, min: 96MiB/s, per_tb: true}
  - {workload: search-lm, metric: read_bandwidth, min: 2550MiB/s, accept: unwritten_trims}
  - {workload: search-lm, metric: write_bandwidth, min: 12MiB/s, accept: unwritten_trims}
  - {workload: search-lm, metric: trim_bandwidth, min: 130MiB/s, accept: unwritten_trims}
  - {workload: [l2r6, l2r9, myrocks, fleaf, search-lm], metric: read_p99, max: 1.5ms, accept: unwritten_trims}
  - {workload: b-cache, metric: read_p99, max: 1ms}
  - {workload: [l2r6, l2r9, myrocks, fleaf], metric: read_p99.99, max: 2.5ms, accept: unwritten_trims}
  - {workload: b-cache, metric: read_p99.99, max: 2ms}
  - {workload: search-lm, metric: read_p99.99, max: 5ms, accept: unwritten_trims}
  # FioSynth gives this one target for the 99.99999th percentile, which its jobs do not record.
  - {workload: l2r6, metric: read_p99.9999, max: 5ms, accept: unwritten_trims}
  - {workload: l2r9, metric: read_p99.9999, max: 8ms, accept: unwritten_trims}
  - {workload: myrocks, metric: read_p99.9999, max: 8.5ms, accept: unwritten_trims}
  - {workload: fleaf, metric: read_p99.9999, max: 10ms, accept: unwritten_trims}
  - {workload: [b-cache, search-lm], metric: read_p99.9999, max: 15ms, accept: unwritten_trims}
  - {workload: [l2r6, l2r9], metric: read_max, max: 10ms, accept: unwritten_trims}
  - {workload: [myrocks, fleaf], metric: read_max, max: 15ms, accept: unwritten_trims}
  - {workload: [b-cache, search-lm], metric: read_max, max: 20ms, accept: unwritten_trims}
  - {workload: [l2r6, myrocks], metric: write_p99.99, max: 8ms, accept: unwritten_trims}
  - {workload: l2r9, metric: write_p99.99, max: 10ms, accept: unwritten_trims}
  - {workload: fleaf, metric: write_p99.99, max: 12ms, accept: unwritten_trims}
  - {workload: [b-cache, search-lm], metric: write_p99.99, max: 15ms, accept: unwritten_trims}
  - {workload: [l2r6, l2r9, myrocks, fleaf], metric: write_p99.9999, max: 15ms, accept: unwritten_trims}
  - {workload: [b-cache, search-lm], metric: write_p99.9999, max: 20ms, accept: unwritten_trims}
  - {workload: [l2r6, l2r9, myrocks], metric: write_max, max: 20ms, accept: unwritten_trims}
  - {workload: [fleaf, search-lm], metric: write_max, max: 25ms, accept: unwritten_trims}
  - {workload: b-cache, metric: write_max, max: 30ms}
