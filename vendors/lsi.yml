---
description: LSI Nytro WarpDrive, with ddcli
detect: 'NWD-|Warp ?Drive'
target:
  command: [ddcli, -listall]
  pattern: '(?i)^\s*(\d+)[ \t].*[ \t]{pci_domain}:{pci_bus}:{pci_slot}:{pci_function}\s*$'
erase:
  - [ddcli, -c, "{target}", -format, -s]
presets:
  stock:
    - [ddcli, -c, "{target}", -format, -op, -level, nom, -s]
  high-performance:
    - [ddcli, -c, "{target}", -format, -op, -level, perf, -s]
  high-capacity:
    - [ddcli, -c, "{target}", -format, -op, -level, cap, -s]
