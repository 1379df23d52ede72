---
name: burst
description: StorageReview's standard synthetic set, on a filled drive without preconditioning.
tests:
  - method: burst
