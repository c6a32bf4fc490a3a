"""Makes "symra" a torch.distributed back end, whichever of the two packages is imported first."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


def _make_group(*arguments: object) -> object:
    from symra.distributed.group import make_group

    # PyTorch tells a back end nothing of the others in "cpu:symra,cuda:nccl", except through its own frame.
    config = sys._getframe(1).f_locals.get("backend_config")
    alone = config is not None and set(config.get_device_backend_map().values()) == {"symra"}
    return make_group(arguments[0], alone)


def register() -> None:
    """Also the entry point through which recent versions of PyTorch find the back end by themselves."""
    import torch.distributed as dist

    if dist.is_available():
        dist.Backend.register_backend("symra", _make_group, extended_api=True, devices=["cpu", "cuda"])


class _AfterTorch:
    """An import hook that lets the usual finders find PyTorch, and registers the back end once it has run."""

    def __init__(self) -> None:
        self._searching = False

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != "torch" or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == "torch":
                    register()

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def register_when_torch_is_imported() -> None:
    if sys.modules.get("torch") is not None:
        register()
    else:
        sys.meta_path.insert(0, _AfterTorch())
