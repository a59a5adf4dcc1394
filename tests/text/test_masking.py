import pytest

from gistmap.text.cleaning import Cleaner
from gistmap.text.masking import Masker
from gistmap.text.words import words

DETAILS = {
    "email": [
        "ada.quill+shop@mail.example.co.uk",
        "jörg@müller.example",
        "ada [at] example [dot] org",
    ],
    "phone": [
        "+44 20 7946 0958",
        "+44 (0)7700 900123",
        "07700 900123",
        "(415) 555-2671",
        "415.555.2671",
        "1-800-555-0199",
        "+1 555 123 4567",
        "4155552671",
        "030/12345678",
        "0049 171 2345678",
        "06 12 34 56 78",
        "612 34 56 78",
        "98765 43210",
        "(11) 98765-4321",
        "090-1234-5678",
        "13812345678",
        "415\u2011555\u20112671",
        "０９０－１２３４－５６７８",
    ],
    "card": ["4111 1111 1111 1111", "5500-0000-0000-0004", "378282246310005", "3782 822463 10005"],
    "account": [
        "DE89 3704 0044 0532 0130 00",
        "GB82WEST12345698765432",
        "BE68 5390 0754 7034",
        "fr14 2004 1010 0505 0001 3m02 606",
        "536-90-4399",
        "390.533.447-05",
        "12345678Z",
    ],
    "token": [
        "sk-" + "proj-abcDEF123abcDEF123abcDEF",
        "ghp_" + "aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
        "9f86d081884c7d659a2feaa0c55ad015",
        "Zx8Kq2Lm9Pw4Rt7Yv1Bn6Hs3",
    ],
}


@pytest.mark.parametrize(
    ("kind", "detail"), [(kind, each) for kind, details in DETAILS.items() for each in details]
)
@pytest.mark.parametrize("frame", ["Use {} from now on.", "It failed ({}).", "{}", "请用{}联系"])
def test_a_detail_is_masked_once_and_for_all(kind, detail, frame):
    masked = Masker()(frame.format(detail))
    assert masked == frame.format(f"[{kind}]")
    assert Masker()(masked) == masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Call me on 555 0123", "Call me on [phone]"),
        ("Account no. 31926819, sort code 60-16-13", "Account no. [account], sort code [account]"),
        ("4111 1111 1111 1111 12/27 failed", "[card] 12/27 failed"),
        ("I rang 020 7946 0958 3 times", "I rang [phone] 3 times"),
        ("Try 020 7946 0958 / 020 7946 0959", "Try [phone] / [phone]"),
        ("My password is hunter2.", "My password is [token]."),
        ("See https://x.example/?token=a1b2c3&x=1", "See https://x.example/?token=[token]&x=1"),
        ("postgres://ada:secret@db/main", "postgres://[token]@db/main"),
        ("It broke.\n\nRegards,\nAda Okafor\n1 High St", "It broke.\n\nRegards,\n[signature]"),
        ("It broke. Regards, Bo Hill, Acme Ltd.", "It broke. Regards, [signature]"),
        ("It broke\nThanks\n- Sam", "It broke\nThanks\n- [signature]"),
        ("Account AC-99812345 and phone=5550100", "Account [account] and phone=[phone]"),
        ("PIN 4821 and password Hunter2!", "PIN [token] and password [token]"),
        ("It broke. Thanks, Priya", "It broke. Thanks, [signature]"),
    ],
)
def test_the_words_around_a_detail_count_and_stay(text, masked):
    assert Masker()(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "Error 0x80070005, then error 2147942405 and 550 5.7.1",
        "Version 128.14.0esr, build 20250812123456, Windows 10.0.19045.4651, KB5034441",
        "From 2024-03-15 10:30:00 to 15.03.2024, on 03/15/2024 at 12 and in 2019-2023",
        "It costs 1,299,000.50 or 1 000 000 at 192.168.178.20, open 0900-1700",
        "Order 4155552671 and ticket #1234567, 1920x1080",
        "My password is wrong. Password: incorrect. My account 3 days ago",
        "NS_ERROR_FILE_ACCESS_DENIED in getElementsByTagNameNS2 and logo@2x.png",
        "https://x.example/kb/how-to-reset-your-password-in-2024/1234567890",
        "HTTP 500 502 503 at 1699999999, token 401, CVE-2024-123456, ORA-0123456789",
        "Normal password smtp.x.example:465, ret = 4294967295, size 250183031318",
        "Lovely staff. Thanks. Brakes Broken",
        "Lovely staff.\nThank you.\nBrakes were broken",
    ],
)
def test_what_is_not_personal_stays(text):
    assert Masker()(text) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Priya Okafor's card, says okafor", "[name]'s card, says [name]"),
        ("Ask jdoe84 or Zofia", "Ask [name] or [name]"),
        ("Hi Mark, I spoke to Mark and @mark", "Hi [name], I spoke to [name] and @[name]"),
        ("我是王伟，卡被拒绝了", "我是[name]，卡被拒绝了"),
        ("Rose Hill wrote", "[name] wrote"),
        ("Mark as read fails, so support can't mark it. The price rose", None),
        ("I wrote to Support from Gmail about 1042", None),
    ],
)
def test_an_authors_name_is_masked_where_it_is_one(text, masked):
    names = ["Priya Okafor", "jdoe84", "zofia.wrona@x.example", "Mark", "Rose Hill", "support"]
    mask = Masker([*names, "gmail", "王伟", "1042", "", None], ["support for gmail"] * 3)
    assert mask(text) == (masked or text)


def test_clean_texts_are_masked_and_no_name_is_saved():
    cleaner = Cleaner(masker=Masker(["Priya Okafor"]))
    [text] = cleaner.clean(["Priya lost it, so write to a@x.example"]).texts
    assert text == "[name] lost it, so write to [email]"
    assert words(text) == ["lost", "it", "so", "write", "to"]
    assert words("naïve [name]") == ["naïve"]
    assert "priya" not in str(cleaner.pack()).lower()
    assert Cleaner.unpack(cleaner.pack()).clean(["To a@x.example"]).texts == ["To [email]"]
    unmasked = Cleaner.unpack(Cleaner(masker=None).pack())
    assert unmasked.clean(["To a@x.example"]).texts == ["To a@x.example"]


def test_a_readable_row_is_whole_and_masked():
    row = "<p>Hi team,</p><p>Q&amp;A: write to a@x.example</p>"
    assert Cleaner().readable(row) == "Hi team,\nQ&A: write to [email]"
