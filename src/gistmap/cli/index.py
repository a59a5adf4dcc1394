"""gistmap index"""

from argparse import Namespace
from pathlib import Path

from gistmap.cli.console import show_result
from gistmap.cli.inputs import documents_of, settings_of
from gistmap.errors import InputError
from gistmap.feedback import count_of
from gistmap.io import check_output_folder
from gistmap.io.store import SAVED_FILES, write_saved
from gistmap.pipeline.matches import index_of
from gistmap.settings import Settings


def run(options: Namespace) -> None:
    # The folder would pass for an index from then on, and changes to its documents go unseen.
    if Path(options.docs).expanduser().resolve() == options.out.expanduser().resolve():
        raise InputError(f"--out is DOCS itself ({options.docs}). Give the index its own folder.")
    check_output_folder(options.out, SAVED_FILES)
    index = index_of(documents_of(options), None, Settings(**settings_of(options)), options.method)
    write_saved(options.out, index.pack())
    show_result(
        f"Indexed {count_of(len(index.corpus), 'document')}. "
        f"Give {options.out} as DOCS to match, assign or gaps."
    )
