"""A PySpark job whose second task takes memory in Python until it is killed. It writes what Spark
then says, and the size of the container that Spark would ask YARN for, to the file it is given."""

import json
import sys
import time
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext


def take(mib):
    held = b"x" * (mib << 20)
    time.sleep(1 if mib < 100 else 200)
    return len(held) >> 20


def scala_object(context, name):
    return getattr(getattr(context._jvm, name + "$"), "MODULE$")


def container_mb(context):
    profiles = scala_object(context, "org.apache.spark.resource.ResourceProfile")
    conf = context._jsc.sc().conf()
    profile = profiles.getOrCreateDefaultProfile(conf)
    minimum = [] if context.version.startswith("3.") else [384]
    no_mappings = scala_object(context, "scala.collection.immutable.Map").empty()
    return profiles.getResourcesForClusterManager(
        0, profile.executorResources(), *minimum, 0.1, conf, True, no_mappings).totalMemMiB()


context = SparkContext()
report = {"id": context.applicationId, "container_mb": container_mb(context)}
assert context.parallelize([10], 1).map(take).collect() == [10]
try:
    context.parallelize([700], 1).map(take).collect()
except Py4JJavaError as error:
    report["failure"] = str(error)
context.stop()
Path(sys.argv[1]).write_text(json.dumps(report))
