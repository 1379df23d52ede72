---
description: Micron P320h and P420m, with RealSSD Manager
detect: '^/dev/rssd[a-z]+ '
target:
  command: [rssdm, -L]
  pattern: '^Drive Id\s*: (\d+)\s*\nDevice Name\s*: {device}\s*$'
answer: "Y\n"
erase:
  - [rssdm, -X, -n, "{target}", -p, ffff]
