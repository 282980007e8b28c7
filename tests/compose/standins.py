"""Images made from this machine's own files, to stand in for the official builder and runtime images.

They let the real Dockerfile run where no image can be pulled. The builder carries the toolchain, the downloaded crates and
a warm `target/`, so the build inside it finds its work already done.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Naming a test makes cargo choose the features that `cargo test --workspace` chose, so that its build is reused.
CARGO_FLAGS = "--workspace --test cluster"
# Cargo rebuilds when one of these differs from the build that warmed `target/`.
BUILD_SETTINGS = re.compile(r"RUSTFLAGS|RUSTC_BOOTSTRAP|CARGO_(INCREMENTAL|PROFILE_.*|RESOLVER_.*|UNSTABLE_.*)")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"

# A file or folder of this machine, and its place in the image.
Entry = tuple[Path, Path]


def output(*argv: str | Path) -> str:
    return subprocess.run(argv, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def with_libraries(programs: Iterable[Path]) -> set[Path]:
    found = set(programs)
    for program in list(found):
        found.update(Path(path) for path in re.findall(r"(/\S+) \(0x", output("ldd", program)) if ".." not in path)
    return found


def system_programs(*names: str) -> set[Path]:
    return with_libraries([Path("/bin/sh"), *(Path(shutil.which(name, path=SYSTEM_PATH) or name) for name in names)])


def c_toolchain() -> set[Path]:
    """What cargo needs to compile C and to link, should anything in `target/` prove stale."""
    private = Path(output("cc", "-print-libgcc-file-name")).parent
    listed = output("dpkg", "-L", "libc6", "libc6-dev", "linux-libc-dev").splitlines()
    libc = {Path(path) for path in listed if re.search(r"\.(h|o|a|so[.\d]*)$", path) and "gconv" not in path}
    compiler = {*private.glob("crt*.o"), *private.glob("libgcc*"), private / "include", private / "liblto_plugin.so"}
    helpers = with_libraries(private / name for name in ("cc1", "collect2", "lto-wrapper"))
    return libc | compiler | helpers | system_programs("cc", "as", "ar", "ld")


def rust_toolchain(sysroot: Path) -> set[Path]:
    return {sysroot / "lib", *with_libraries([sysroot / "bin/cargo", sysroot / "bin/rustc"])}


def warm_build(cargo_home: Path) -> Iterator[Entry]:
    """Builds here what the Dockerfile builds, and gives the sources and products of that build."""
    target = Path(json.loads(output("cargo", "metadata", "--format-version=1", "--no-deps"))["target_directory"])
    products = {target / "debug/.fingerprint", target / "debug/build", *target.glob("debug/deps/muster-*")}
    sources = {cargo_home / "registry/index", cargo_home / "registry/cache", *cargo_home.glob("config.toml")}
    build = ["cargo", "build", "--locked", "--bin", "muster", *CARGO_FLAGS.split()]
    for line in output(*build, "--message-format=json-render-diagnostics").splitlines():
        message = json.loads(line)
        if message["reason"] == "compiler-artifact":
            products.update(path for path in map(Path, message["filenames"]) if path.parent.name == "deps")
            if message["package_id"].startswith("registry+"):
                sources.add(Path(message["manifest_path"]).parent)
    yield from in_place(sources)
    yield from ((path, "/src/target" / path.relative_to(target)) for path in sorted(products))


def in_place(paths: Iterable[Path]) -> list[Entry]:
    return [(path, path) for path in sorted(paths)]


def import_image(tag: str, entries: Iterable[Entry], environment: dict[str, str]) -> None:
    settings = [f"--change=ENV {name}={json.dumps(value)}" for name, value in environment.items()]
    with (
        subprocess.Popen(["docker", "import", *settings, "-", tag], stdin=subprocess.PIPE) as docker,
        tarfile.open(fileobj=docker.stdin, mode="w|", dereference=True) as archive,
    ):
        scratch = tarfile.TarInfo("tmp")
        scratch.type, scratch.mode = tarfile.DIRTYPE, 0o1777
        archive.addfile(scratch)
        for path, place in entries:
            archive.add(path, str(place))
    if docker.returncode:
        raise RuntimeError(f"docker could not import {tag}")


def make(builder: str, runtime: str) -> dict[str, str]:
    """Makes the two images under these tags, and gives the build arguments that choose them."""
    sysroot = Path(output("rustc", "--print", "sysroot"))
    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    warm = list(warm_build(cargo_home))
    environment = {
        **{name: value for name, value in os.environ.items() if BUILD_SETTINGS.fullmatch(name)},
        "PATH": f"{sysroot}/bin:{SYSTEM_PATH}",
        "CARGO_HOME": str(cargo_home),
        "CARGO_NET_OFFLINE": "true",
    }
    tools = system_programs("cp") | c_toolchain() | rust_toolchain(sysroot)
    import_image(builder, in_place(tools) + warm, environment)
    # Like any Rust program, cargo links to the system libraries that muster links to.
    base = system_programs("install") | with_libraries([sysroot / "bin/cargo"]) - {sysroot / "bin/cargo"}
    import_image(runtime, in_place(base), {"PATH": SYSTEM_PATH})
    return {"BUILDER_IMAGE": builder, "RUNTIME_IMAGE": runtime, "CARGO_FLAGS": CARGO_FLAGS}
