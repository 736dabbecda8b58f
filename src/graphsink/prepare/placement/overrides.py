"""Looks up what the side files say of a node, and warns of the entries that match none."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from logging import Logger
from typing import Generic

from graphsink.ops.elementwise import FAST
from graphsink.options import Options
from graphsink.options import precision_files as files
from graphsink.options.precision_files import Setting, Settings
from graphsink.prepare.placement.names import plain

# In a decomposed GELU, the function with which the passes replace a node of each of these types.
IN_GELU = {"Erf": "gelu", "Tanh": "sigmoid"}

Subject = tuple[str, Sequence[str]]  # a node's name and its types


class Lookup(Generic[Setting]):
    def __init__(self, settings: Settings[Setting]) -> None:
        self.settings = settings
        self.by_type = {plain(type_): setting for type_, setting in settings.by_type.items()}
        self.names_seen: set[str] = set()
        self.types_seen: set[str] = set()

    def of_name(self, *names: str) -> Setting | None:
        self.names_seen.update(names)
        return next((self.settings.by_name[x] for x in names if x in self.settings.by_name), None)

    def of_type(self, *types: str) -> Setting | None:
        self.types_seen.update(types)
        return next((self.by_type[x] for x in types if x in self.by_type), None)

    def of(self, *nodes: Subject) -> Setting | None:
        """The setting of the first of these nodes that has one. Name beats type."""
        found = [x for name, types in nodes for x in (self.of_name(name), self.of_type(*types))]
        return next((setting for setting in found if setting is not None), None)

    def warn_of_unmatched(self, logger: Logger) -> None:
        absent = [f"is named '{x}'" for x in self.settings.by_name if x not in self.names_seen]
        absent += [f"is a '{x}'" for x in self.settings.by_type if plain(x) not in self.types_seen]
        for text in absent:
            logger.warning("%s: no node %s", self.settings.option, text)


class Overrides:
    def __init__(self, options: Options) -> None:
        self._kept = Lookup(files.read_keep_dtype(options.keep_dtype))
        self.dtypes = Lookup(files.read_custom_dtypes(options.customize_dtypes))
        self._lists = Lookup(files.read_mixlist(options.modify_mixlist))
        self._default_mode, modes = _modes(options)
        self._modes = Lookup(modes)
        self._enclosing: list[Subject] = []

    @contextmanager
    def inside(self, name: str, types: Sequence[str]) -> Iterator[None]:
        """The nodes of a function or of a loop's body inherit that node's settings."""
        self._enclosing.insert(0, (name, types))
        try:
            yield
        finally:
            del self._enclosing[0]

    def keeps(self, name: str, types: Sequence[str]) -> bool:
        return bool(self._kept.of((name, types), *self._enclosing))

    def mix_list(self, types: Sequence[str], built_in: str | None) -> str:
        edit = self._lists.of_type(*types) or files.ListEdit()
        return edit.to or (built_in if built_in and built_in not in edit.out_of else "grey")

    def functions(self, name: str, types: Sequence[str]) -> tuple[frozenset[str], bool]:
        """The functions that may use their fast form, and whether a setting by name says exact.

        GE names a decomposed GELU after one of its nodes, as in `Mul_105/Gelu`.
        """
        named = self._modes.of_name(name, f"{name}/Gelu")
        general = self._modes.of((name, types), *self._enclosing) or self._default_mode
        modes = dict.fromkeys(FAST, named or general)
        for function in (IN_GELU[type_] for type_ in types if type_ in IN_GELU):
            as_gelu = self._modes.of_type("Gelu")
            modes[function] = named or as_gelu or modes[function]
        fast = frozenset(name for name, mode in modes.items() if mode in files.FAST_MODES)
        return fast, named == files.EXACT_MODE

    def warn_of_unmatched(self, logger: Logger) -> None:
        for lookup in self._kept, self.dtypes, self._lists, self._modes:
            lookup.warn_of_unmatched(logger)


def _modes(options: Options) -> tuple[str, Settings[str]]:
    """The mode of every node, and the exceptions."""
    if options.op_precision_mode:
        settings = files.read_implementations(options.op_precision_mode)
        for subject, mode in [*settings.by_name.items(), *settings.by_type.items()]:
            if mode in files.CHIP_MODES:
                message = "op_precision_mode: %s=%s has no effect on a CPU"
                options.logger.warning(message, subject, mode)
        return files.EXACT_MODE, settings
    mode, for_all, _ = (options.op_select_implmode or files.EXACT_MODE).partition("_for_all")
    types = dict.fromkeys(options.optypelist_for_implmode or (), mode)
    usual = files.EXACT_MODE if types and not for_all else mode
    return usual, Settings("optypelist_for_implmode", by_type=types)
