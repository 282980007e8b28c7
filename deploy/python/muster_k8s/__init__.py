"""Start throwaway Muster clusters from Python. The pytest plugin, `muster_k8s.plugin`, gives one to each test."""

from muster_k8s._cluster import cluster
from muster_k8s._errors import MusterError
from muster_k8s._flags import Option
from muster_k8s._program import program

__all__ = ["MusterError", "Option", "cluster", "program"]
