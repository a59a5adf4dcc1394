"""All that lies between two matrix products, in one pass over each token.

A token's numbers enter a product as bytes, `codes * step + low`, and `ranges` holds each token's
step and low. A product's `terms` are its columns' scales, scaled sums, and biases.
"""

import numpy as np

from gistmap.numerics import Floats, Ints, kernel

_F = np.float32
# Sums are taken in whole multiples of 2⁻¹⁴. Those add up alike in any order, so LLVM vectorises.
_WHOLE = _F(2**14)
# ModernBERT's residual stream can reach the thousands, and is then counted in coarser units.
_LARGEST_WHOLE = _F(2**26)
# Abramowitz and Stegun 7.1.27: erfc(x) is 1 / (1 + a1 x + ... + a4 x^4)^4, within 5e-4, which is
# far finer than a byte. These take x / √2.
_A1, _A2, _A3, _A4 = (
    _F(a / 2 ** (n / 2)) for n, a in enumerate((0.278393, 0.230389, 0.000972, 0.078108), 1)
)


@kernel
def _quantise(row: Floats, codes: Ints, token_range: Floats) -> None:
    # LLVM won't vectorise the extremes of floats. Read as signed, the largest float has the
    # largest bits, and read as unsigned, the most negative one has.
    signed, unsigned = row.view(np.int32), row.view(np.uint32)
    top, bottom = np.int32(0), np.uint32(1 << 31)
    for column in range(len(row)):
        top, bottom = max(top, signed[column]), max(bottom, unsigned[column])
    high, low = np.int32(top).view(np.float32), np.uint32(bottom).view(np.float32)
    step = (high - low) / _F(255) + _F(1e-20)
    per_step = _F(1) / step
    for column in range(len(row)):
        codes[column] = np.int32((row[column] - low) * per_step + _F(0.5))
    token_range[0], token_range[1] = step, low


@kernel
def _restore(product: Ints, terms: Floats, token_range: Floats, row: Floats) -> None:
    step, low = token_range[0], token_range[1]
    for column in range(len(row)):
        scaled = _F(product[column]) * step * terms[0, column]
        row[column] = scaled + low * terms[1, column] + terms[2, column]


@kernel
def layer_norm(
    states: Floats, weight: Floats, bias: Floats, epsilon: np.float32, codes: Ints, ranges: Floats
) -> None:
    """Layer normalisation in place, then the codes of its result."""
    width = states.shape[1]
    for token in range(len(states)):
        row, total, squares = states[token], np.int64(0), np.int64(0)
        bits, top = row.view(np.int32), np.int32(1 << 23)
        for column in range(width):
            top = max(top, np.int32(bits[column] & np.int32(0x7FFFFFFF)))
        unit = min(_WHOLE, _LARGEST_WHOLE / np.int32(top).view(np.float32))
        for column in range(width):
            whole = np.int64(np.int32(row[column] * unit))
            total += whole
            squares += whole * whole
        variance = max(0.0, squares / width - (total / width) ** 2) / unit**2
        mean, factor = _F(total / width / unit), _F(1 / np.sqrt(variance + epsilon))
        for column in range(width):
            row[column] = (row[column] - mean) * factor * weight[column] + bias[column]
        _quantise(row, codes[token], ranges[token])


@kernel
def add_residual(product: Ints, terms: Floats, ranges: Floats, states: Floats) -> None:
    row = np.empty(states.shape[1], np.float32)
    for token in range(len(states)):
        _restore(product[token], terms, ranges[token], row)
        for column in range(len(row)):
            states[token, column] += row[column]


@kernel
def gelu(product: Ints, terms: Floats, ranges: Floats, codes: Ints) -> None:
    """The codes of the product's GELU. In a product twice as wide, the second half is a gate."""
    whole = np.empty(product.shape[1], np.float32)
    row, gate = whole[: codes.shape[1]], whole[codes.shape[1] :]
    for token in range(len(product)):
        _restore(product[token], terms, ranges[token], whole)
        for column in range(len(row)):
            value = row[column]
            x = abs(value) if abs(value) < _F(8) else _F(8)
            power = _F(1) + x * (_A1 + x * (_A2 + x * (_A3 + x * _A4)))
            power *= power
            power *= power
            # Unlike `/`, np.divide has no check for zero, which would stop the vectorising.
            tail = np.divide(_F(0.5) * x, power)
            row[column] = (value if value > _F(0) else _F(0)) - tail
        for column in range(len(gate)):
            row[column] *= gate[column]
        _quantise(row, codes[token], ranges[token])


@kernel
def split_heads(
    product: Ints, terms: Floats, ranges: Floats, turns: Floats, q: Floats, k: Floats, v: Floats
) -> None:
    """Lay queries, keys and values out by text, head, token and number, but swap k's last two.

    `turns` has the cosines and sines of rotary positions, or is empty.
    """
    _, heads, length, size = q.shape
    row = np.empty(product.shape[1], np.float32)
    parts, half = row.reshape(3, heads, size), turns.shape[2]
    for token in range(len(product)):
        text, position = divmod(token, length)
        _restore(product[token], terms, ranges[token], row)
        for start in range(0, 2 * heads * size if half else 0, size):
            for number in range(half):
                cos, sin = turns[0, position, number], turns[1, position, number]
                x, y = row[start + number], row[start + half + number]
                row[start + number] = x * cos - y * sin
                row[start + half + number] = y * cos + x * sin
        for head in range(heads):
            for number in range(size):
                q[text, head, position, number] = parts[0, head, number]
                v[text, head, position, number] = parts[2, head, number]
            for number in range(size):
                k[text, head, number, position] = parts[1, head, number]


@kernel
def merge_heads(attended: Floats, codes: Ints, ranges: Floats) -> None:
    _, heads, length, size = attended.shape
    row = np.empty(heads * size, np.float32)
    parts = row.reshape(heads, size)
    for token in range(len(codes)):
        text, position = divmod(token, length)
        for head in range(heads):
            for number in range(size):
                parts[head, number] = attended[text, head, position, number]
        _quantise(row, codes[token], ranges[token])
