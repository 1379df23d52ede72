---
description: Micron NVMe drives, with Storage Executive
target: "{controller}"
answer: "Y\n"
erase:
  - [msecli, -X, -B, -n, "{target}"]
