"""If one of these fails after an upgrade of Ray, mend `cluster/internals.py`, then the bound."""

import ast
import re
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest
import ray

ROOT = Path(__file__).parents[2]
INTERNALS = ROOT / "enhancer_ray/cluster/internals.py"
SOURCES = [path for name in ("enhancer_ray", "serve_app") for path in (ROOT / name).rglob("*.py")]
ATTRIBUTES = [
    "ray._private.node.Node.start_api_server",
    "ray._private.ray_constants.ENABLE_RAY_CLUSTER",
    "ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV",
    "ray._private.state.state.get_cluster_config",
    "ray.serve._private.client.ServeControllerClient.http_config",
]


def private_names(path):
    names = []
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.Attribute):
            names.append(ast.unparse(node))
    return [name for name in names if re.match(r"(ray|serve|tune)(\.\w+)*\._(?!_)", name)]


@pytest.mark.parametrize("name", [*private_names(INTERNALS), *ATTRIBUTES])
def test_ray_still_has_the_private_name(name):
    try:
        resolve_name(name)
    except (AttributeError, ImportError):
        pytest.fail(f"Ray {ray.__version__} has no {name}; mend {INTERNALS.name}")


@pytest.mark.parametrize(("prefix", "home"), [(b"RAY_SERVE_", "serve/_private"), (b"RAY_", "")])
def test_ray_still_reads_the_switches_that_we_set(prefix, home):
    ours = [ROOT / "serve_app/config.yaml", *INTERNALS.parent.glob("*.py")]
    theirs = (Path(ray.__file__).parent / home).rglob("*.py")
    used, read = (
        {name for path in paths for name in re.findall(rb"\b%s\w+" % prefix, path.read_bytes())}
        for paths in (ours, theirs)
    )
    assert set() < used <= read


def test_no_other_file_uses_a_private_name():
    assert [path for path in SOURCES if private_names(path)] == [INTERNALS]


def test_ray_is_held_to_the_minor_version_that_is_tested():
    major, minor = map(int, ray.__version__.split(".")[:2])
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (bound,) = (need for need in needs if need.startswith("ray["))
    assert bound.endswith(f">={major}.{minor},<{major}.{minor + 1}")
