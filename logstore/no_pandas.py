"""PyArrow imports pandas wherever that is installed, which takes a second and serves no process of logstore's own."""

import sys


class _Refusal:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("logstore does without pandas", name=name)


def block_pandas() -> None:
    """Makes `import pandas` fail. A None in `sys.modules` would not do: PyArrow takes that for the module."""
    sys.meta_path.insert(0, _Refusal())
