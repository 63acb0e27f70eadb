"""Applies queue files, and reads the tree."""

from operators import cli_json


def write_file(cluster, text):
    path = cluster.folder / "queues.conf"
    path.write_text(text)
    return path


def apply(cluster, text, *flags):
    return cli_json(cluster, "queues", "apply", write_file(cluster, text), *flags)


def queues(cluster):
    return {queue["name"]: queue for queue in cli_json(cluster, "queues")["queues"]}


def cores_by_queue(cluster):
    """Of those that have any."""
    cores = {name: queue["used"]["cores"] for name, queue in queues(cluster).items()}
    return {name: count for name, count in cores.items() if count}
