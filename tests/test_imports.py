"""The package's modules import each other without a cycle."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import manifoldstein as ms


def module_name(path, package):
    return ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")


def imported_modules(path, package, modules):
    """Every import counts, even in a function or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = [node.module] if node.module else []
            if node.level:
                parts = [*path.parents[node.level - 1].relative_to(package.parent).parts, *parts]
            source = ".".join(parts)
            for alias in node.names:
                submodule = f"{source}.{alias.name}"
                yield submodule if submodule in modules else source


def import_order(package):
    """The modules, each after those that it imports. A CycleError lists the modules of a cycle."""
    modules = {module_name(path, package): path for path in package.rglob("*.py")}
    graph = {
        name: modules.keys() & set(imported_modules(path, package, modules)) for name, path in modules.items()
    }
    return list(TopologicalSorter(graph).static_order())


def test_the_package_has_no_import_cycle():
    order = import_order(Path(ms.__file__).parent)
    assert order.index("manifoldstein.arrays") < order.index("manifoldstein.geometry.sphere")


@pytest.mark.parametrize(
    "way_back",
    [
        "import package.first",
        "def later():\n    from package.first import name",
        "if TYPE_CHECKING:\n    from package import first",
        "from . import first",
        "from .first import name",
    ],
)
def test_a_cycle_is_found_however_it_is_written(tmp_path, way_back):
    package = tmp_path / "package"
    package.mkdir()
    (package / "first.py").write_text("from package.second import later")
    (package / "second.py").write_text(way_back)
    with pytest.raises(CycleError):
        import_order(package)
