import datetime as dt

import numpy as np
import pandas as pd
import pytest

from gistmap import GistmapWarning, InputError
from gistmap.io import parse_dates, read_texts


def read(values, order="auto"):
    return [str(each).removesuffix("T00:00:00") for each in parse_dates(values, order)]


@pytest.mark.parametrize(
    ("value", "moment"),
    [
        ("2018-09-03", "2018-09-03"),
        ("3/Nov/20 12:17", "2020-11-03T12:17:00"),
        ("03/Nov/20 12:17 AM", "2020-11-03T00:17:00"),
        ("2022/06/22 11:07:29 AM AST", "2022-06-22T11:07:29"),
        ("2022/06/22 1:07:29 p.m. GMT+2", "2022-06-22T11:07:29"),
        ("2022/06/22 1:07:29\u202fPM GMT+5:30", "2022-06-22T07:37:29"),
        ("2018-09-03T23:30:00.123Z", "2018-09-03T23:30:00"),
        ("2018-09-03T23:30:00.000-0100", "2018-09-04T00:30:00"),
        ("2018-09-03 10:00:00 UTC", "2018-09-03T10:00:00"),
        ("20180903T101500Z", "2018-09-03T10:15:00"),
        ("Wed Oct 10 20:19:24 +0000 2018", "2018-10-10T20:19:24"),
        ("Mon Apr 06 22:19:45 PDT 2009", "2009-04-06T22:19:45"),
        ("Tue, 4 Sep 2018 08:00:00 +0200 (CEST)", "2018-09-04T06:00:00"),
        ("September 3rd, 2018 at 4:05pm", "2018-09-03T16:05:00"),
        ("3. März 2018", "2018-03-03"),
        ("mardi 14 août 2018", "2018-08-14"),
        ("14 de septiembre de 2018", "2018-09-14"),
        ("14.09.18 10.30", "2018-09-14T10:30:00"),
        ("2018年9月3日 下午3:05", "2018-09-03T15:05:00"),
        ("9/14/2018", "2018-09-14"),
        ("Sep 2018", "2018-09-01"),
        ("Sep-18", "2018-09-01"),
        ("2018-09", "2018-09-01"),
        ("Q3 2018", "2018-07-01"),
        ("2018-W36", "2018-09-03"),
        (2018, "2018-01-01"),
        ("43346", "2018-09-03"),
        ("43346,5", "2018-09-03T12:00:00"),
        (20180903, "2018-09-03"),
        (1535932800, "2018-09-03"),
        ("1535932800000", "2018-09-03"),
        (dt.date(2018, 9, 3), "2018-09-03"),
        (np.datetime64("2018-09-03T10:00:00.5"), "2018-09-03T10:00:00"),
        (pd.Timestamp("2018-09-03 10:00+02:00"), "2018-09-03T08:00:00"),
        *((blank, "NaT") for blank in ("", None, float("nan"), pd.NaT, "N/A")),
    ],
)
def test_one_value(value, moment):
    assert read([value]) == [moment]


def test_one_value_settles_the_order_of_all(said):
    assert read(["03/09/2018", "14/09/2018", "43346"]) == ["2018-09-03", "2018-09-14", "2018-09-03"]
    assert "day first, as '14/09/2018' shows" in said.text
    assert read(["03/09/2018", "09/14/2018"]) == ["2018-03-09", "2018-09-14"]


def test_an_unsettled_order_is_asked_for():
    values = ["03/09/2018", "04/09/2018"]
    with pytest.raises(InputError, match=r"'03/09/2018'.*--date-order dmy"):
        read(values)
    assert read(values, "mdy") == ["2018-03-09", "2018-04-09"]
    with pytest.raises(InputError, match="mix two orders"):
        read(["14/09/2018", "09/14/2018"])
    with pytest.raises(InputError, match="can't be a date in the order mdy"):
        read(["14/09/2018"], "mdy")


def test_values_that_are_no_dates():
    with pytest.warns(GistmapWarning, match="1 value can't be read as dates: 'soon'"):
        assert read(["2018-09-03"] * 20 + ["soon"])[-1] == "NaT"
    for value in ("basic", "2018-02-30", "2018-09-03 27:80", "5", "9" * 99, "²²²²"):
        with pytest.raises(InputError, match="Name a column of dates"):
            read([value])


SPELT_OUT = [
    "Friday, May 3, 2024 at 4:05:09 PM Australian Eastern Standard Time",
    "Freitag, 3. Mai 2024 um 16:05:09 Mitteleuropäische Sommerzeit",
    "vendredi 3 mai 2024 à 16:05:09 heure d’été d’Europe centrale",
    "viernes, 3 de mayo de 2024, 16:05:09 (hora de verano de Europa central)",
    "sexta-feira, 3 de maio de 2024 às 16:05:09 Horário Padrão de Brasília",
    "piątek, 3 maja 2024 16:05:09 czas środkowoeuropejski letni",
    "пятница, 3 мая 2024 г. в 16:05:09 Москва, стандартное время",
    "perjantai 3. toukokuuta 2024 klo 16.05.09 Itä-Euroopan kesäaika",
    "2024年5月3日金曜日 16時05分09秒 日本標準時",
    "Fri May 03 2024 18:05:09 GMT+0200 (Central European Summer Time)",
    "May 3rd, 2024 4:05:09 pm America/New_York",
]


@pytest.mark.parametrize("value", SPELT_OUT)
def test_a_spelt_out_date_and_zone(save, value):
    table = read_texts(save([["When", "Wish"], [value, "More racks near the door"]]))
    assert table.texts == ["More racks near the door"]
    assert read(table.column("When")) == ["2024-05-03T16:05:09"]


def test_sentences_that_hold_dates_are_texts(save):
    texts = [
        "Charged twice on 3 May 2024",
        "3 May 2024 at 16:05 my lock broke",
        "May I ride in 2024",
    ]
    assert read_texts(save([["n", "Wish"], *enumerate(texts)])).texts == texts
