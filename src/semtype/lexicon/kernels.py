"""Finding a lexicon's forms in words and in rows of words, with a trie over UTF-8 bytes.

The trie is a hash table of edges, and a node is the slot of the edge that leads to it.
"""

from typing import Any

import numpy as np

from semtype.core.arrays import Array
from semtype.core.jit import device, kernel
from semtype.text.vocabulary import mix

# Where a form may stand in a longer word. A HALF needs another one to complete the word.
AT_START, AT_END, INSIDE, HALF, UNSPACED = 1, 2, 4, 8, 16
# What a form does in a row of words.
STOP, NOISE, BEFORE_NAME, AFTER_NAME = 1, 2, 4, 8
# A piece of a word is a form or one of these.
UNKNOWN, NUMBER = -1, -2

_ROOT, _NO_NODE, _SPACE = -2, -1, 32
_SHORTEST_REST = 3  # bytes; "concerted" is no compound
_MODIFIER = 0.8  # a compound's last part says what it is
_IN_A_NAME = 0.25
_int64: Any = np.int64  # keeps Numba to one integer type, which mypy need not tell from int


@device
def _slot(edges: Array, node: int, byte: int) -> tuple[int, int]:
    """The key of an edge, and the slot that holds it or is free for it."""
    key = ((node + 3) << 8) | byte
    slot = _int64(mix(np.uint64(key)) >> np.uint64(1)) & (len(edges) - 1)
    while edges[slot] != 0 and edges[slot] != key:
        slot = (slot + 1) & (len(edges) - 1)
    return key, slot


@device
def _child(edges: Array, node: int, byte: int) -> int:
    slot = _slot(edges, node, _int64(byte))[1]
    return slot if edges[slot] else _NO_NODE


@device
def _walk(edges: Array, node: int, data: Array, start: int, stop: int) -> int:
    while start < stop and node != _NO_NODE:
        node = _child(edges, node, data[start])
        start += 1
    return node


@kernel
def build_trie(offsets: Array, data: Array, edges: Array, form_at: Array) -> None:
    for form in range(len(offsets) - 1):
        node = _int64(_ROOT)
        for position in range(offsets[form], offsets[form + 1]):
            key, node = _slot(edges, node, _int64(data[position]))
            edges[node] = key
        form_at[node] = form


@device
def _script(byte: int) -> int:
    """0 for a digit, 1 for a letter of an alphabet, 2 for the first byte of any other."""
    return 0 if 48 <= byte <= 57 else 2 if byte >= 0xE0 else 1


@device
def _mark_runs(word: Array, run_start: Array, run_stop: Array) -> None:
    """For each byte, the extent of its run of digits or of letters of one kind."""
    start, script = 0, _script(word[0])
    for position in range(len(word)):
        if word[position] & 0xC0 != 0x80 and _script(word[position]) != script:
            start, script = position, _script(word[position])
        run_start[position] = start
    stop = len(word)
    for position in range(len(word) - 1, -1, -1):
        run_stop[position] = stop
        if run_start[position] == position:
            stop = position


@device
def _may_stand(reach: int, before: int, after: int) -> bool:
    """Whether a form may have this many bytes of its run on either side."""
    if not reach & UNSPACED and (0 < before < _SHORTEST_REST or 0 < after < _SHORTEST_REST):
        return False
    needed = (INSIDE if after else AT_END) if before else (AT_START if after else 0)
    return reach & needed == needed


@kernel
def split_words(
    offsets: Array, data: Array, edges: Array, form_at: Array, reach: Array, scratch: Array,
    pieces: Array, counts: Array,
) -> None:  # fmt: skip
    """Cover each word with forms so that their squared lengths add up to the most.

    A word's pieces are written from its own offset on.
    """
    run_start, run_stop, score, form_from, next_from, second_half = (
        scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5],
    )  # fmt: skip
    for row in range(len(counts)):
        word = data[offsets[row] : offsets[row + 1]]
        size = len(word)
        counts[row] = 0
        if size == 0:
            continue
        _mark_runs(word, run_start, run_stop)
        score[size] = 0
        for start in range(size - 1, -1, -1):
            score[start], form_from[start], next_from[start] = score[start + 1], UNKNOWN, start + 1
            second_half[start] = UNKNOWN
            before, node, stop = start - run_start[start], _int64(_ROOT), start
            while stop < size:
                node = _child(edges, node, word[stop])
                stop += 1
                if node == _NO_NODE:
                    break
                form = form_at[node]
                if form == UNKNOWN:
                    continue
                end, gain, half = run_stop[stop - 1], (stop - start) ** 2, reach[form] & HALF
                if half and stop == end:
                    second_half[start] = form
                if _may_stand(reach[form], before, end - stop) and (
                    gain + score[stop] >= score[start]
                ):
                    score[start] = gain + score[stop]
                    form_from[start], next_from[start] = form, stop
                if half and before == 0 and stop < end and second_half[stop] != UNKNOWN:
                    both = gain + (end - stop) ** 2 + score[end]
                    if both >= score[start]:  # a negative stop: the second half starts there
                        score[start], form_from[start], next_from[start] = both, form, -stop

        out, count, unknown, start = pieces[offsets[row] :], 0, 0, 0
        while start < size:
            form, stop = form_from[start], next_from[start]
            if form == UNKNOWN:
                unknown += _script(word[start]) != 0
            else:
                if unknown > _SHORTEST_REST:  # less is a link, as in "ruedumarche"
                    out[count] = UNKNOWN
                    count += 1
                out[count], unknown = form, 0
                count += 1
                if stop < 0:
                    out[count], stop = second_half[-stop], run_stop[-stop]
                    count += 1
            start = stop
        if unknown or count == 0:
            out[count] = UNKNOWN if unknown else NUMBER
            count += 1
        counts[row] = count


@kernel
def start_nodes(offsets: Array, data: Array, edges: Array, nodes: Array) -> None:
    """The node after each word and a space, which exists only if some phrase starts so."""
    for row in range(len(nodes)):
        node = _walk(edges, _int64(_ROOT), data, offsets[row], offsets[row + 1])
        nodes[row] = node if node == _NO_NODE else _child(edges, node, _SPACE)


@kernel
def read_rows(
    row_offsets: Array, ids: Array, offsets: Array, data: Array, edges: Array, form_at: Array,
    nodes: Array, pieces: Array, counts: Array, read: Array, shares: Array, lengths: Array,
) -> None:  # fmt: skip
    """The pieces of rows of words, end to end in `read`. The longest phrase replaces its words."""
    filled = 0
    for row in range(len(lengths)):
        first, at, stop = filled, row_offsets[row], row_offsets[row + 1]
        while at < stop:
            word, phrase, after = ids[at], UNKNOWN, at + 1
            node, further = _int64(nodes[word]), at + 1
            while node != _NO_NODE and further < stop:
                node = _walk(edges, node, data, offsets[ids[further]], offsets[ids[further] + 1])
                further += 1
                if node != _NO_NODE:
                    if form_at[node] != UNKNOWN:
                        phrase, after = form_at[node], further
                    node = _child(edges, node, _SPACE)
            if phrase != UNKNOWN:
                read[filled], shares[filled] = phrase, 1
                filled += 1
            else:
                own = pieces[offsets[word] : offsets[word] + counts[word]]
                for position in range(len(own)):
                    modifies = position + 1 < len(own) and own[position + 1] == UNKNOWN
                    read[filled], shares[filled] = own[position], _MODIFIER if modifies else 1
                    filled += 1
            at = after
        lengths[row] = filled - first


@kernel
def weigh_rows(
    row_offsets: Array, read: Array, shares: Array, roles: Array, offsets: Array, columns: Array,
    values: Array, event_columns: int, strengths: Array, row_roles: Array,
) -> None:  # fmt: skip
    """Each row's greatest strength in each column, and STOP or NOISE if it holds nothing else.

    A word of events counts for little in the name of a place: Festival Hall, rue du Carnaval.
    `shares` are lowered to say so.
    """
    for row in range(len(row_roles)):
        stop, in_name, links, seen, content = row_offsets[row + 1], False, 0, STOP, False
        for at in range(row_offsets[row], stop):
            form = read[at]
            role = roles[form] if form >= 0 else NOISE if form == NUMBER else 0
            if role & NOISE:
                seen = NOISE
            content |= not role & (STOP | NOISE)
            if form >= 0:
                named = in_name or (
                    at + 1 < stop and read[at + 1] >= 0 and roles[read[at + 1]] & AFTER_NAME != 0
                )
                for entry in range(offsets[form], offsets[form + 1]):
                    column, value = columns[entry], values[entry] * shares[at]
                    if named and column < event_columns:
                        value *= _IN_A_NAME
                    strengths[row, column] = max(strengths[row, column], value)
                if named:
                    shares[at] *= _IN_A_NAME
            if role & STOP and links < 2:
                links += 1
            else:
                in_name, links = role & BEFORE_NAME != 0, 0
        row_roles[row] = 0 if content else seen
