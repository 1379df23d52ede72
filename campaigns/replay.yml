---
name: replay
description: A small synthetic trace with 95% reads, at a light and a heavy depth. Copy this file to replay your own.
tests:
  - method: replay
    traces: [synthetic-mail]
    queue_depths: [8, 48]
