"""How large input may be. Each is far above real use; docs/campaigns.md lists them."""

from __future__ import annotations

YAML_BYTES = 256 * 1024
NESTING = 32
# With each alias counted as what it stands for.
YAML_VALUES = 100_000
# With the [global] options counted for each job, and with the variables filled in.
JOB_FILE_CHARACTERS = 2**20
JOBS_OF_A_FILE = 5_000
LIST_OF_LOADS = 64
TESTS_OF_A_DEVICE = 2_000
STEPS_OF_A_ROUND = 5_000
STEPS_OF_A_TEST = 1_000_000
IMPORTED_BYTES = 256 * 2**20
IMPORTED_FILES = 20_000
