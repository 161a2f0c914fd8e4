"""What an installed user gets, who has no checkout to fall back on."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PACKAGES = {"enhancer_ray", "serve_app"}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def files_under(*folders):
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*"))
    return [p.relative_to(ROOT) for p in paths if p.is_file() and "__pycache__" not in p.parts]


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def test_the_wheel_holds_the_code_the_models_the_jobs_and_the_page():
    shipped = {Path(f.distribution_path) for f in WheelBuilder(str(ROOT)).recurse_included_files()}
    assert shipped == {*files_under(*PACKAGES), *("enhancer_ray" / p for p in files_under("jobs"))}
    needed = ["enhancer_ray/bundled/liu.safetensors", "serve_app/page/index.html"]
    assert shipped.issuperset(map(Path, needed))


def test_the_dependencies_are_what_is_imported():
    modules = set()
    for path in files_under(*PACKAGES):
        for node in ast.walk(ast.parse((ROOT / path).read_bytes())) if path.suffix == ".py" else []:
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    foreign = {name.partition(".")[0] for name in modules} - PACKAGES - sys.stdlib_module_names
    homes = packages_distributions()
    assert names(homes[name][0] for name in foreign) == names(PROJECT["dependencies"])


def test_every_dependency_is_pinned_to_a_public_version():
    pins = (ROOT / "constraints.txt").read_text().splitlines()[1:]
    assert names(pins) >= names(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"])
    assert not [pin for pin in pins if "+" in pin]
