"""Write traces/synthetic-mail.csv.gz: made-up small I/O with 95% reads, in the MSR Cambridge format."""

import gzip
import random
from pathlib import Path

IOS = 20_000
IOS_PER_S = 1000
BLOCK = 4096
BLOCKS = 64 * 2**30 // BLOCK
SIZES = {4096: 55, 8192: 30, 16384: 8, 32768: 5, 65536: 2}


def lines() -> list[str]:
    draw = random.Random(95)
    writes = set(draw.sample(range(IOS), IOS // 20))
    found, ticks, offset = [], 0, 0
    for index in range(IOS):
        ticks += round(draw.expovariate(IOS_PER_S) * 1e7)
        (size,) = draw.choices(list(SIZES), list(SIZES.values()))
        # One I/O in ten follows the last. Of the rest, half go to the first tenth of the disk.
        if draw.random() >= 0.1:
            offset = draw.randrange(BLOCKS // draw.choice((1, 10))) * BLOCK
        found.append(f"{ticks},synthetic,0,{'Write' if index in writes else 'Read'},{offset},{size},0\n")
        offset += size
    return found


if __name__ == "__main__":
    target = Path(__file__).parents[1] / "traces/synthetic-mail.csv.gz"
    target.write_bytes(gzip.compress("".join(lines()).encode(), mtime=0))
