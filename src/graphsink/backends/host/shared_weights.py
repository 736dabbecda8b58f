"""One weights section for the code of several targets."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Sequence

from graphsink.backends.host.weights import PAGE_BYTES, WeightSection
from graphsink.schedule.scalars import Buffer


def _content(buffer: Buffer) -> Hashable:
    """By the stored bytes, since different packings can give the same."""
    alone, digest = WeightSection(merges=False), hashlib.sha256()
    alone.offset(buffer)
    for piece in alone:
        digest.update(piece)
    return buffer.bytes, digest.digest()


class SharedWeights(WeightSection):
    """Holds the weights of all `sections`, and those that they have in common once.

    Weights with the same readers lie together, since a page fault also maps the pages nearby.
    `ranges` has, for each section, the offset and length of the parts that it reads.
    """

    def __init__(self, sections: Sequence[WeightSection], *, external: bool) -> None:
        super().__init__(merges=sections[0].merges)
        if external:  # a file that cannot be mapped is read, even if only another target needs it
            self.mapped_bytes = PAGE_BYTES
        self._contents: dict[Hashable, tuple[Hashable, int]] = {}
        self.ranges: list[list[tuple[int, int]]] = [[] for _ in sections]
        for readers, buffers in self._by_readers(sections).items():
            start = self.bytes
            for buffer in buffers:
                self.offset(buffer)
            for reader in readers:
                self.ranges[reader].append((start, self.bytes - start))

    def _key(self, buffer: Buffer) -> Hashable:
        return self._contents[super()._key(buffer)]

    def _by_readers(self, sections: Sequence[WeightSection]) -> dict[frozenset[int], list[Buffer]]:
        found: dict[Hashable, tuple[Buffer, set[int]]] = {}
        for reader, section in enumerate(sections):
            copies = Counter[Hashable]()  # which stay apart, unless the section merges them
            for buffer in section.buffers:
                if (key := super()._key(buffer)) not in self._contents:
                    content = _content(buffer)
                    self._contents[key] = content, 0 if self.merges else copies[content]
                copies[self._contents[key][0]] += 1
                found.setdefault(self._contents[key], (buffer, set()))[1].add(reader)
        groups: dict[frozenset[int], list[Buffer]] = {}
        for buffer, readers in found.values():
            groups.setdefault(frozenset(readers), []).append(buffer)
        return groups
