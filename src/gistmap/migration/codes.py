"""The topics and codes of earlier releases' models."""

import numpy as np

from gistmap.io.store import Saved
from gistmap.io.strings import PackedStrings
from gistmap.topics.coding.coder import USUAL_CALIBRATION
from gistmap.topics.naming.grammar import Kind


def migrated(saved: Saved) -> Saved:
    data, arrays = {"outdated": False, "lessons": [], "shared": [], **saved.data}, {**saved.arrays}

    def lists(name: str) -> list[list[int]]:
        values = np.split(arrays[f"{name}.values"], arrays[f"{name}.counts"].cumsum())
        return [each.tolist() for each in values[:-1]]

    # Format 1 told only words from n-grams, whose kind was 0. They count as noun phrases.
    kinds = arrays["wording.kinds" if "wording.kinds" in arrays else "wording.is_word"]
    arrays["wording.kinds"] = np.where(kinds, kinds, Kind.NOUN_PHRASE).astype(np.int8)
    arrays = {"fitted": np.zeros(0, np.int64), "optimism": np.zeros(0, np.float32), **arrays}
    if "shared.rows" in arrays:
        data["shared"] = list(zip(lists("shared"), arrays["shared.rows"].tolist(), strict=True))
    if "lessons.rows" in arrays:
        # Format 2 knew a coded row by its position, and took any but a review's for a random one.
        # It kept held-out codes, but no probabilities.
        data["lessons"] = [
            [
                text,
                str(row + 1),
                codes,
                reviewed,
                not reviewed,
                True,
                [guess, [], []] if guess else None,
            ]
            for text, row, codes, reviewed, guess in zip(
                PackedStrings("lessons.texts", arrays),
                arrays["lessons.rows"].tolist(),
                lists("lessons.codes"),
                arrays["lessons.reviewed"].tolist(),
                lists("lessons.held_out"),
                strict=True,
            )
        ]
    if "coder" in data["scorer"]:
        data["scorer"] = data["scorer"] | {"coder": {"language": data["reading"]["language"]}}
        # The main codes stay as they were. The last column is for "no code".
        arrays["ridge.coefficients"] = np.pad(arrays["ridge.coefficients"], ((0, 0), (0, 1)))
        arrays |= {"coder.codes": arrays["codes"], "coder.calibration": USUAL_CALIBRATION}
    return saved._replace(data=data, arrays=arrays)
