"""Turn keyword options into the flags of `muster up`.

The translation is by rule, not from a list. So every flag has an option, and `muster` itself checks the names and values.
"""

import os
from collections.abc import Mapping, Sequence

from muster_k8s._errors import MusterError

Value = str | int | float | os.PathLike[str]
Option = Value | bool | Sequence[Value] | None

FREE_PORT = "127.0.0.1:0"


def flags_for(options: Mapping[str, Option]) -> list[str]:
    """The flags of a cluster that can run beside others: on free ports, and in memory unless it is given a place."""
    if "kubeconfig" in options:
        raise MusterError("kubeconfig is not an option: the cluster chooses that path, and hands it to you")
    has_storage = bool(options.get("data_dir") or options.get("etcd"))
    defaults: dict[str, Option] = {"listen": FREE_PORT, "grpc_listen": FREE_PORT, "ephemeral": not has_storage}
    return [flag for name, option in {**defaults, **options}.items() for flag in flags_of(name, option)]


def flags_of(name: str, option: Option) -> list[str]:
    """`node_pods=5` is `--node-pods=5`, `bare=True` is `--bare`, and `with_=["a", "b"]` is `--with=a --with=b`."""
    flag = "--" + name.rstrip("_").replace("_", "-")
    if option is None or option is False:
        return []
    if option is True:
        return [flag]
    values = option if isinstance(option, list | tuple) else [option]
    return [f"{flag}={text_of(name, value)}" for value in values]


def text_of(name: str, value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str | int | float):
        return str(value)
    raise MusterError(f"the option {name} must be text, a number, a path, True or a list, not {value!r}")
