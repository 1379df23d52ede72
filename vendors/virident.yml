---
description: Virident FlashMAX, with the vgc utilities
detect: '^/dev/vgc[a-z]+\d+ '
target:
  pattern: '^(/dev/vgc[a-z]+)\d+$'
erase:
  - [vgc-secure-erase, --purge, --yes, "{device}"]
presets:
  stock:
    - [vgc-config, -d, "{target}", -m, maxcapacity, -n, 1, -f]
  high-performance:
    - [vgc-config, -d, "{target}", -m, maxperformance, -n, 1, -f]
