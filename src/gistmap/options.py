"""All that a run of `topics` or `gaps` is asked for. A project keeps this, as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gistmap.errors import InputError
from gistmap.settings import Settings


@dataclass(frozen=True)
class Options(Settings):
    """`find_topics` and `find_gaps` describe these. Columns are given by name.

    `codebook` holds its entries as dicts, and `tsctm` the settings of that method, if it is used.
    """

    n_topics: int | str = "auto"
    codebook: Sequence[Mapping[str, Any]] = ()
    coded: Sequence[str] = ()
    question: Sequence[str] = ()
    keep_non_answers: bool = False
    tsctm: Mapping[str, Any] | None = None
    pair_by: str | None = None

    time: str | None = None
    by: Sequence[str] = ()
    period: str = "auto"
    date_order: str = "auto"
    score: str | None = None
    scale: str | None = None
    nps: bool = False
    weight: str | None = None
    tone: bool = False

    llm_url: str | None = None
    llm_model: str | None = None
    llm_check: bool = False
    llm_budget: int = 100

    format: str = "csv"
    report: bool = True
    slides: bool = False

    # The keyword arguments of `read_texts` and `read_documents`, for files that come later.
    reading: Mapping[str, Any] = field(default_factory=dict)
    document_reading: Mapping[str, Any] = field(default_factory=dict)
    # The files that were read. Writing spares them, and makes nothing more readable than they are.
    inputs: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.llm_url or self.llm_model:
            from gistmap.chat import Chat

            # A wrong address is refused before the long work.
            Chat.if_asked(self.llm_url, self.llm_model)
        elif self.llm_check:
            raise InputError("--llm-check needs --llm-url and --llm-model.")
