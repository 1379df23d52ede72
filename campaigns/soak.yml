---
name: soak
description: One long mixed load on a saturated drive, second by second, to find its stalls and slow spells.
workloads:
  - {name: random-70-30, read_pct: 70, block_size: 4k, threads: 8, queue_depth: 16}
tests:
  - method: matrix
    name: soak
    workloads: [random-70-30]
    precondition: {max_duration: 72h}
    step: 72h
    interval: 1s
# A stall holds up all I/O, and the second gate is for a hang of only some. The limits are ssdlab's choice.
gates:
  - {name: No stall over 1 s, metric: longest_stall, max: 1s}
  - {name: No I/O takes over 1 s, metric: max, max: 1s}
  - {name: Slowest seconds at 80% of the mean, metric: consistency, min: 80%}
