"""The pytest plugin: the `kubeconfig` fixture, and the `muster` marker that sets its cluster's options."""

from collections.abc import Iterator

import pytest

from muster_k8s import MusterError, Option, cluster

MARKER = "muster(**options): flags of `muster up` for the cluster of the kubeconfig fixture, as in muster(nodes=5)"


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", MARKER)


@pytest.fixture
def kubeconfig(request: pytest.FixtureRequest) -> Iterator[str]:
    """The path of the kubeconfig of a new Muster cluster, which only this test uses. KUBECONFIG names it too."""
    try:
        with cluster(**options_of(request.node)) as path, pytest.MonkeyPatch.context() as environment:
            # A kubectl or helm that the test runs must not reach the developer's real cluster.
            environment.setenv("KUBECONFIG", path)
            yield path
    except MusterError as error:
        # The cause is in the message, and a traceback through this plugin would only bury it.
        raise pytest.fail.Exception(str(error), pytrace=False) from None


def options_of(test: pytest.Item) -> dict[str, Option]:
    """The options of all the test's markers. A function's win over its class's, and those over its module's."""
    options: dict[str, Option] = {}
    for marker in test.iter_markers("muster"):
        if marker.args:
            raise MusterError(f"the muster marker takes only keywords, as in muster(nodes=5), not {marker.args!r}")
        # pytest gives the closest marker first.
        options = {**marker.kwargs, **options}
    return options
