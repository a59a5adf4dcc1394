"""Whatever the bytes, reading ends in a table or in an InputError."""

import warnings
from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gistmap import InputError
from gistmap.io import read_texts

PIECES = [
    *(bytes([byte]) for byte in b',;\t|"\n\r\0\xff\xe9 {}[]:1\\'),
    *(b"\xef\xbb\xbf", b"text", b"sep=", b"Q1", b"Open-Ended Response", b'{"ImportId":1}', b"<td>"),
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join),
    st.sampled_from(["csv", "txt", "json", "xls"]),
    st.sampled_from(["auto", "none", 2]),
)
def test_any_bytes(save, content, suffix, header):
    with warnings.catch_warnings(action="ignore"), suppress(InputError):
        table = read_texts(save(content, f"t.{suffix}"), header=header)
        assert 0 < len(table.texts) == len(table.lines) <= len(content)
