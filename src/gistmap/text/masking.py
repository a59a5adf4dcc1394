"""Replace personal details in a text with placeholders such as [email].

A number is masked when its check digit, its country's numbering plan or the words before it say
that it is personal, so that error codes, versions and dates stay.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from importlib import import_module
from itertools import pairwise

from stdnum import iban, luhn

from gistmap.text.boilerplate import signatures
from gistmap.text.wordlists import is_english_word
from gistmap.text.words import PLACEHOLDERS, is_unspaced

# Most texts hold none of these, and are spared the other searches.
_MAY_HOLD_EMAIL = re.compile(r"@[^\s.]{1,63}\.|%40|\[at|\(at")
_MAY_HOLD_NUMBER = re.compile(r"\d(?:\D{0,3}\d){5}")
_KEY_CHARACTERS = bytes(chr(at).isalnum() or chr(at) in "_+-" for at in range(128)) + bytes(128)
_MAY_HOLD_SECRET = re.compile(
    r"pass|pwd|pin\b|cv[vc]|secret|token|contraseña|key\b|bearer|n: basic"
)

_LETTER = "a-z\\dÀ-ɏЀ-ӿ"
_EMAIL = re.compile(
    rf"(?<![a-z\d.+%_-])[{_LETTER}][{_LETTER}.+%_'-]{{0,63}}(?:@|%40| ?[\[(]at[\])] ?)"
    rf"(?:[{_LETTER}-]{{1,63}}(?:\.| ?[\[(]dot[\])] ?)){{1,6}}(?!png|jpg|svg|js\b)"
    r"[a-zа-я]{2,24}(?![a-z\d])",
    re.IGNORECASE,
)
_LABELLED_SECRET = re.compile(
    r"""(?i:pass(?:word|wort|code|phrase)|pwd|(?P<digits>\bpin|\bcv[vc])|secret|token|contraseña
        |de[ ]passe|(?:api|access|licen[cs]e|product)[ _-]?key|\bbearer|authorization:[ ]basic)
        ["']?(?P<sign>[ ]?[:=][ ]?|[ ](?:is|was|ist):?[ ]|[ ])["']?(?P<value>[^\s"'&<>]{3,2000})""",
    re.VERBOSE,
)
_URL_PASSWORD = re.compile(r"(?<=://)[^\s/:@]{1,64}:[^\s/@]{1,128}(?=@)")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END[A-Z ]*-----)?")
_LONG_RUN = re.compile(r"(?a)eyJ[\w-]{8,}(?:\.[\w-]*){0,2}|[\w+-]{20,}(?:/[\w+]{8,})*=*")
_KEY_PREFIX = re.compile(
    r"eyJ|AKIA|AIza|xox[a-z]-|gh[a-z]_|glpat-|hf_|[sr]k[_-](?=.*(?:\d|\w{20}))"
)
_HEX_KEY = re.compile(r"[\da-fA-F]{32}")

_IBAN = re.compile(r"(?ai)\b[a-z]{2}\d\d(?:[ \xa0-]?[a-z\d]{4}){2,7}(?:[ \xa0-]?[a-z\d]{1,3})?\b")
_CARD = re.compile(
    r"(?<![\dA-Za-z])(?<!\d\.)(?:[2-6]\d{12,18}"
    r"|[2-6]\d{3}(\s\s?|[.–-]| - )(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?!\d)"
)
# Numbers that states give to people, by the python-stdnum module that checks them.
_IDENTITY_NUMBERS = {
    module: re.compile(rf"(?<![\dA-Za-z-]){shape}(?![\dA-Za-z-])")
    for module, shape in {
        "us.ssn": r"\d{3}-\d\d-\d{4}",
        "br.cpf": r"\d{3}\.\d{3}\.\d{3}-\d\d",
        "es.dni": r"\d{8}-?[A-Z]",
        "fr.nir": r"[12](?: ?\d){14}",
        "in_.aadhaar": r"\d{4} \d{4} \d{4}",
        "cn.ric": r"\d{17}[\dX]",
    }.items()
}
# Digits in groups, as phone and account numbers are written. Those in a code or a path aren't.
_NUMBER = re.compile(
    r"(?<![\dA-Za-z_/%])(?<![\dA-Za-z][_-])(?<!\d[.,:])(?P<letters>[A-Z]{1,4}-?)?"
    r"\(?\+?\d{1,20}(?:(?:\) ?-?| ?\(| ?[/‐-–－-] ?|[ \xa0\u202f.])\d{1,20}){0,7}"
    r"(?![\dA-Za-wyz_]|:\d)"
)
_DATE = re.compile(
    r"(?:\d\d?([./-])\d\d?\1(?:19|20)?\d\d|(?:19|20)\d\d([./-])\d\d?\2\d\d?)(?: |$)"
    r"|(?:(?:19|20)\d\d(?:\D+|$))+$"
)
# Versions and IP addresses, amounts, opening hours, Unix times, and 32-bit error codes.
_OTHER_NUMBER = re.compile(
    r"\d{1,3}(?:\.\d{1,5}){3}(?<!1\.\d{3}\.\d{3}\.\d{4})|\d+\.\d+|\d{1,3}(?:[ .]000)+"
    r"|\d\d?\.?[0-5][05]\D+\d\d?\.?[0-5][05]|1\d{9}|(?:2147|3221|4294)\d{6}"
)
# What the words just before a number say that it is. The last of them decides.
_CUE = re.compile(
    r"""\b(?: (?P<phone>(?:tele?|cell)?phone|tel|tel[eéè]fono?e?|téléphone|mobile?|móvil|handy|cell
            |call|ring|whatsapp|fax|(?:my|our)[ ]number|(?:reach|text|contact)[ ](?:me|us))
        | (?P<card>card|visa|mastercard|amex|karte|tarjeta|carte)
        | (?P<account>account|acct?|a/c|iban|sort[ ]code|routing|bsb|ssn|passport|nhs|konto|cuenta
            |compte|conta|(?:customer|member|membership|policy|patient)(?=[ ](?:n|id|\#))|kunden)
        | error|code|version|build|bug|ticket|order|invoice|status|http|size|fehler
    )(?:nummer|nr)?\b | (?P<phone_zh>电话|手机|電話) | (?P<account_zh>账号|卡号|口座)""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER_CUE = re.compile(
    r"(?i)(?:[\W是为は]|\b(?:numbers?|n[or°º]|num|n[uú]m[eé]ro|id|is|was|ist|est?|me|us|back|on|at"
    r"|lautet)\b)*"
)
_CUE_REACH = 40
# A number without its country's code is tried in these numbering plans.
_REGIONS = "US GB DE FR ES IT NL PL SE DK NO BR MX IN CN JP AU SG RU"
_UNGROUPED_REGIONS = "US IN CN"

_WORD = re.compile(r"(?:\b[OoDd]['’])?[^\W_]+(?:[._-][^\W_]+)*")
_BEFORE_A_NAME = re.compile(
    r"(?:@|\b(?i:hi|hello|hey|dear|thanks|thank you|regards|mrs?|ms|dr|name is|i am|i'm|this is)"
    r"[,.]? )$"
)
_MOST_NAME_WORDS = 4
_TEXTS_SAMPLED = 5000


class Masker:
    """Call it on a text. `names` are those of the people who wrote, from an author column.

    A name may be an ordinary word too. The dictionary shows that of "Mark", and the collection's
    `texts` show it of "Gmail". Such a name is masked only where it is used as one.
    """

    def __init__(self, names: Iterable[str | None] = (), texts: Iterable[str] = ()) -> None:
        self._names: set[tuple[str, ...]] = set()
        for name in set(filter(None, names)):
            # An author may be "Ada Quill <ada@example.org>", or the address alone.
            words = _WORD.findall(re.sub(r"@[\w-]+\.\S+", "", name).lower())
            parts = [part for word in words for part in re.split(r"[._]", word)]
            for each in (words, words[::-1], parts, *([word] for word in words + parts)):
                if len("".join(each)) > 1 and any(map(str.isalpha, "".join(each))):
                    self._names.add(tuple(each))
        self._words = {word for name in self._names for word in name}
        # Chinese and Japanese names stand among other words with no space between.
        joined = {"".join(name) for name in self._names if all(map(is_unspaced, name))}
        self._unspaced = re.compile("|".join(map(re.escape, sorted(joined, reverse=True))))
        every = list(texts) if self._names else []
        sample = (_EMAIL.sub("", text) for text in every[:: 1 + len(every) // _TEXTS_SAMPLED])
        held = (word for text in sample for word in set(_WORD.findall(text)))
        uses = Counter(word for word in held if word.lower() in self._words)
        plain = (word for word in uses if word.isalpha() and word.islower())
        self._common = {word for word in plain if uses[word] >= max(3, uses[word.title()] / 20)}

    def __call__(self, text: str) -> str:
        for _, start, end in [*signatures(text)][::-1]:
            text = f"{text[:start]}[signature]{text[end:]}"
        if "://" in text:
            text = _URL_PASSWORD.sub("[token]", text)
        if _MAY_HOLD_EMAIL.search(text):
            text = _EMAIL.sub("[email]", text)
        if has_number := _MAY_HOLD_NUMBER.search(text):
            text = _IBAN.sub(_iban, text)
        if _MAY_HOLD_SECRET.search(text.lower()):
            text = _LABELLED_SECRET.sub(_secret, _PRIVATE_KEY.sub("[token]", text))
        if b"\1" * 20 in text.encode(errors="replace").translate(_KEY_CHARACTERS):
            text = _LONG_RUN.sub(lambda run: "[token]" if _is_key(run[0]) else run[0], text)
        if has_number:
            text = _without_numbers(text)
        if self._unspaced.pattern and is_unspaced(text):
            text = self._unspaced.sub("[name]", text)
        return "".join(self._without_names(text)) if self._names else text

    def _without_names(self, text: str) -> Iterator[str]:
        done = 0
        if not self._words.isdisjoint(_WORD.findall(text.lower())):
            found = list(_WORD.finditer(text))
            for at, first in enumerate(found):
                if first.start() >= done and first[0].lower() in self._words:
                    runs = (found[at : at + count] for count in range(_MOST_NAME_WORDS, 0, -1))
                    if name := next(filter(self._is_name, runs), None):
                        yield f"{text[done : first.start()]}[name]"
                        done = name[-1].end()
        yield text[done:]

    def _is_name(self, words: list[re.Match[str]]) -> bool:
        text, start = words[0].string, words[0].start()
        lower = tuple(word[0].lower() for word in words)
        if lower not in self._names or text[start - 1 : words[-1].end() + 1] in PLACEHOLDERS:
            return False
        if any(word not in self._common and not is_english_word(word) for word in lower):
            return True
        before = text[max(0, start - _CUE_REACH) : start]
        if not all(word[0].istitle() for word in words):
            return before.endswith("@")
        if _BEFORE_A_NAME.search(before):
            return True
        # Within a sentence, a capital marks a name. At its start, it takes two.
        is_marked = len(words) > 1 or (before.endswith(" ") and before[-2:-1].islower())
        return is_marked and not self._common.issuperset(lower)


def _iban(found: re.Match[str]) -> str:
    # The last groups may be words that follow the number.
    for end in reversed([group.end() for group in re.finditer(r"\w+", found[0])]):
        if iban.is_valid(found[0][:end], check_country=False):
            return f"[account]{found[0][end:]}"
    return found[0]


def _secret(found: re.Match[str]) -> str:
    """The words "my password is hunter2" give one away, and "my password is wrong" don't."""
    value = found["value"].rstrip(".,;:)")
    if found["digits"]:
        telling = r"^\d+$"
    elif found["sign"] == " ":
        # Any word may follow "password" in a sentence or a log, so it takes more to tell.
        telling = r"^(?=.*\d)(?=.*[A-Z])[^:]{6,}$"
    else:
        telling = r"\d|[^\W\d_][@#$%^*]"
    if not re.search(telling, value):
        return found[0]
    return found[0].removesuffix(found["value"]) + "[token]" + found["value"][len(value) :]


def _is_key(run: str) -> bool:
    """A key has a known prefix, or switches between kinds of character as words don't."""
    if _KEY_PREFIX.match(run) or (_HEX_KEY.search(run) and len(set(run)) > 8):
        return True
    longest = max(re.split(r"[-_]", run), key=len)
    if len(longest) < 16 or longest.isalpha():
        return False
    kinds = [(each.isdigit(), each.isupper()) for each in longest]
    switches = sum(before != after for before, after in pairwise(kinds))
    # A name from a program, such as getElementsByTagNameNS2, is mostly words.
    in_words = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}", longest)))
    return 3 * switches > len(longest) > 2 * in_words


def _without_numbers(text: str) -> str:
    text = _CARD.sub(_card, text)
    for module, shape in _IDENTITY_NUMBERS.items():
        text = shape.sub(partial(_identity_number, module), text)
    return _NUMBER.sub(_number, text)


def _identity_number(module: str, found: re.Match[str]) -> str:
    return "[account]" if import_module(f"stdnum.{module}").is_valid(found[0]) else found[0]


def _card(found: re.Match[str]) -> str:
    # Four groups of four are a card's number even with a digit mistyped.
    is_card = found[1] or (len(found[0]) >= 15 and luhn.is_valid(found[0]))
    return "[card]" if is_card and not _DATE.match(found[0]) else found[0]


def _number(found: re.Match[str]) -> str:
    written = found[0]
    digits = sum(map(str.isdigit, written))
    if digits < 6:
        return written
    cue = _cue(found.string[max(0, found.start() - _CUE_REACH) : found.start()])
    bracket = "(" if re.match(r"\((?![+\d]{1,5}\))", written) else ""
    written = written.removeprefix(bracket)
    if cue in ("card", "account") and not (digits > 6 and _DATE.match(written)):
        return f"{bracket}[{cue}]"
    if found["letters"]:
        return found[0]
    # Another number may stand before or after a phone's, with only a space between.
    groups = list(re.finditer(r"\S*\d\S*", written))
    for start in (group.start() for group in groups[:2]):
        for end in (group.end() for group in reversed(groups)):
            if _is_phone(written[start:end], cue):
                rest = _NUMBER.sub(_number, written[end:])
                return f"{bracket}{written[:start]}[phone]{rest}"
    return found[0]


def _cue(before: str) -> str | None:
    for cue in reversed(list(_CUE.finditer(before))):
        if _AFTER_CUE.fullmatch(before, cue.end()):
            return (cue.lastgroup or "other").removesuffix("_zh")
    return None


@lru_cache(4096)
def _is_phone(written: str, cue: str | None) -> bool:
    groups = re.findall(r"\d+", written)
    digits = "".join(str(int(digit)) for group in groups for digit in group)
    if not 7 <= len(digits) <= 15 or _DATE.match(written):
        return False
    if cue == "phone":
        return True
    import phonenumbers as phones

    if written.lstrip("(").startswith(("+", "00")):
        return phones.is_possible_number_string("+" + written.lstrip("(+0"), "ZZ")
    if cue or _OTHER_NUMBER.fullmatch(written):
        return False
    # Plans lag behind, and people mistype, so these two common shapes need no check.
    shape = tuple(map(len, groups))
    is_american = shape in ((3, 3, 4), (1, 3, 3, 4))
    if is_american or (digits[0] == "0" and len(digits) in (10, 11)):
        return len(set(digits)) > 3
    for region in (_REGIONS if len(groups) > 1 else _UNGROUPED_REGIONS).split():
        if phones.is_possible_number_string(digits, region) and phones.is_valid_number(
            number := phones.parse(digits, region)
        ):
            national = phones.format_number(number, phones.PhoneNumberFormat.NATIONAL)
            usual = re.findall(r"\d+", national)
            # Most short numbers are valid somewhere, so they must be grouped as they are there.
            is_long = 10 <= len(digits) <= 11 and min(shape) > 1 and "." not in written
            is_same = digits.lstrip("0") == "".join(usual).lstrip("0")
            if (is_long and is_same) or (len(groups) > 1 and groups == usual):
                return True
    return False
