"""An operator with a bug for `muster check` to find: a crash between its two writes makes a second Secret."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "reference"))
from kubeapi import MERGE, Api, Json

WEBSITES = "/apis/example.com/v1/namespaces/default/websites"
SECRETS = "/api/v1/namespaces/default/secrets"
PASSWORD = "correct-horse-battery"


def connect() -> Api:
    kubeconfig = Path(os.environ["KUBECONFIG"]).read_text()
    settings = dict(re.findall(r'\b(server|token)"?: *"?([^\s",]+)', kubeconfig))
    return Api(settings["server"], settings["token"])


def reconcile(api: Api, website: Json) -> None:
    if "status" in website:
        return
    name = website["metadata"]["name"]
    print(f"{name} needs a password: {website['metadata']['annotations']['note']}", flush=True)
    owner = {"apiVersion": "example.com/v1", "kind": "Website", "name": name, "uid": website["metadata"]["uid"]}
    secret = {
        "metadata": {"generateName": f"{name}-", "ownerReferences": [owner]},
        "stringData": {"password": PASSWORD},
    }
    created = api.call("POST", SECRETS, secret)
    api.call("PATCH", f"{WEBSITES}/{name}/status", {"status": {"secret": created["metadata"]["name"]}}, MERGE)


def main() -> None:
    api = connect()
    for change, website in api.follow(WEBSITES):
        if change == "ADDED":
            reconcile(api, website)


if __name__ == "__main__":
    main()
