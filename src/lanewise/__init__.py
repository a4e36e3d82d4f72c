"""lanewise: a code generator for AMD GCN and the RISC-V vector extension, which runs and proves what it writes.

The names in `__all__` are the whole public interface. Each is imported when first used, so that a command starts fast.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lanewise.api.programs import CodeObject, Program, compile, load
    from lanewise.api.verification import verify
    from lanewise.interpret.local import Local
    from lanewise.support.errors import Error

__all__ = ["CodeObject", "Error", "Local", "Program", "compile", "load", "verify"]

_HOMES = {"Error": "support.errors", "Local": "interpret.local", "verify": "api.verification"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'lanewise' has no attribute '{name}'")
        from importlib import import_module

        return getattr(import_module(f"lanewise.{_HOMES.get(name, 'api.programs')}"), name)

    def __dir__() -> list[str]:
        return __all__
