"""A max-heap for compiled loops, in which any entry's key may change."""

from fairviz.core.arrays import Array, helper


@helper
def settle(heap: Array, place: Array, keys: Array, position: int, size: int) -> None:
    """Restore the order of `heap[:size]` after the key at `position` changed. `place` is the heap's inverse."""
    if position >= size:
        return
    entry = heap[position]
    while position > 0 and keys[heap[(position - 1) >> 1]] < keys[entry]:
        heap[position] = heap[(position - 1) >> 1]
        place[heap[position]] = position
        position = (position - 1) >> 1
    while 2 * position + 1 < size:
        child = 2 * position + 1
        child += child + 1 < size and keys[heap[child + 1]] > keys[heap[child]]
        if keys[heap[child]] <= keys[entry]:
            break
        heap[position] = heap[child]
        place[heap[position]] = position
        position = child
    heap[position] = entry
    place[entry] = position
