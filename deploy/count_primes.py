"""The job of deploy/quickstart: counts the primes below ten million, in slices.

The leader must die while tasks are running, however fast the machine is. So the later tasks create
the file "halfway", and then wait for the file "go-on". Both are in the driver's working folder."""

import math
import sys
import time
from pathlib import Path

from pyspark import SparkContext

LIMIT = 10_000_000
SLICES = 8


def count_primes(start, stop):
    start = max(start, 2)
    prime = bytearray([True]) * (stop - start)
    for factor in range(2, math.isqrt(stop) + 1):
        first = max(factor, math.ceil(start / factor)) * factor
        prime[first - start::factor] = bytes(len(range(first, stop, factor)))
    return sum(prime)


def task(number, folder):
    if number >= SLICES // 2:
        (folder / "halfway").touch()
        while not (folder / "go-on").exists():
            time.sleep(0.05)
    return count_primes(number * LIMIT // SLICES, (number + 1) * LIMIT // SLICES)


def main():
    folder = Path.cwd()
    with SparkContext(appName="Count primes") as spark:
        if spark.version.startswith("3.3.") and sys.version_info >= (3, 11):
            sys.exit("Spark 3.3 needs Python 3.10 or older: name one in PYSPARK_PYTHON")
        print(f"Spark {spark.version} has registered as {spark.applicationId}", flush=True)
        counts = spark.parallelize(range(SLICES), SLICES).map(lambda number: task(number, folder))
        (folder / "result").write_text(str(counts.sum()))


if __name__ == "__main__":
    main()
