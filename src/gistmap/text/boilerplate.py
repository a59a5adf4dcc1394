"""Find the request in a message, under its greeting, signature, footer and quoted replies."""

import html
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple

from gistmap.text.wordlists import is_english_word, stop_words

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ENTITY = re.compile(r"&#?\w{2,8};")
_NAME = r"(?:[^\W\d_][\w.'-]{0,30} ?){0,4}"
_GREETING = re.compile(
    r"(?i:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|to whom it may concern"
    r"|hallo|guten (?:tag|morgen|abend)|sehr geehrte[rs]?|liebe[rs]?|bonjour|bonsoir|hola"
    r"|buen[oa]s (?:días|tardes|noches)|estimad[oa]s?|buongiorno|gentile|olá|prezad[oa]s?|beste)\b"
    # Without a line break, only a capitalised name or a form of address can follow: in
    # "Hi my card broke, help" the comma ends the request, not the greeting.
    rf"(?:(?=[^\n,!:]{{1,129}}+[,!:] *\n) {_NAME}[,!:] *\n"
    r"|(?: (?:[A-Z][\w.]+|there|team|all|support|guys|folks)){0,4} ?[,!:.\n])"
    r"|(?:您好|你好)[，,！!：:]"
)
# No name holds these words, so "Hi card was declined," is more than a greeting.
_STATEMENT = re.compile(
    r"\b(?:i|my(?! friend| dear)|is|are(?! you)|was|has|have|not|keeps|need"
    r"|can(?:no)?t|\w+n't)\b",
    re.IGNORECASE,
)
_PLEASANTRY = re.compile(
    r"\s*(?:i )?(?:hope|trust) (?:you|this|all)[^.!\n]{0,40}(?:(?<!as )well|good day)[.!,]",
    re.IGNORECASE,
)
FAREWELL = (
    r"(?:(?:with )?(?:best|kind|kindest|warm|warmest|many) )?(?:regards|wishes|thanks)"
    r"|thank you|thanks (?:and|&) regards|cheers|best"
    r"|sincerely|yours (?:sincerely|faithfully|truly)"
    r"|all the best|(?:mit )?(?:freundlichen?|vielen?|besten?|lieben?) (?:grüßen?|grüssen?|dank)"
    r"|mfg|(?:bien )?cordialement|merci|saludos(?: cordiales)?|un saludo|atentamente|gracias"
    r"|cordiali saluti|atenciosamente|met vriendelijke groet(?:en)?"
)
COURTESY = r"(?: (?:in advance|again|a lot|so much|very much|for (?:your|the|any) \w+))*"
# These two start at the line break or the stop before, so that the search can skip to one.
_SIGNED = re.compile(
    r"[\n.!?](?:(?<=\n)| )[ >]{0,8}(?P<farewell>(?<=\n)--(?= ?\r?\n)|(?i:sincerely yours"
    rf"|warmly|br|rgds|thx|gruß|grüße|groeten|(?:{FAREWELL}){COURTESY}))"
    r"(?!(?<=[Bb]est) )(?P<gap>[,.!]{0,3}\s[\s>–—-]{0,8})(?![a-z]\S* [A-Z])"
    r"(?P<name>[^\W\d_][\w.'’-]{0,30}(?: (?:[^\Wa-z][\w.'’-]{0,30}|v[ao]n|de[lr]?)){0,3})"
    r"(?P<alone>(?= ?(?:[\r\n|]|(?:, [^\Wa-z]|\()[^\n.!?]{0,60}(?:\n|$)|$)))?"
)
_THANKS = re.compile(r"thank|thx|dank|merci|gracias|cheers|^best$|--", re.IGNORECASE)
# Thanks may be what the writer has to say, so they stay.
_UNSIGNED = re.compile(rf"\n *(?!.{{0,9}}thank)(?:{FAREWELL})[,.!]?$", re.IGNORECASE)
_TAIL = re.compile(
    r"[\n.!?](?:(?<=\n) *(?:-- +\n|-{2,} ?(?:original message|ursprüngliche nachricht)"
    r"|(?:on|am|le|el) (?=[^\n]{0,40}\d)[^\n]{5,200}\s"
    r"(?:wrote|schrieb[^\n]{0,100}|a écrit ?|escribió):"
    # A journey has a "From:" and a "To:" as well, but neither an address nor a subject.
    r"|(?:from|von|de): (?:[^\n]{1,200}\n(?:sent|gesendet|envoyé|enviado)"
    r"|(?=[\s\S]{0,400}?(?:@|\nsubject:))[^\n]{1,200}\n(?:date|to)))"
    r"|(?:(?<=\n)| ) *(?:(?:sent from my|get outlook for|von meinem) [^\n.]{1,40}\.? *(?:\n|$)"
    r"|please consider the environment before"
    # A legal footer never speaks in the first person.
    r"|(?![^\n.]{0,200}\b(?:i|my|me) )(?:(?:confidentiality notice|disclaimer):"
    r"|(?:this|the information (?:contained )?in this) (?:e-?mail|message|communication)\b"
    r"[^\n]{0,120}(?:confidential|privileged|intended (?:only|solely)))))",
    re.IGNORECASE,
)
_RULE = re.compile(r"\n *(?:--|_{10,}) *(?=\n\s*([^\n]*)|$)")
_FORWARDING = re.compile(
    r"^ *(?:-{2,} ?forwarded message ?-*|begin forwarded message:)"
    r"(?:\s+^(?:from|date|sent|to|cc|reply-to|subject):[^\n]*)*",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTATION = re.compile(
    r"^(?P<lead>(?:On [^\n]{5,200}\n(?=[^\n]{0,60}wrote:))?[^\n]*)(?:\n{1,3} *>[^\n]*)+",
    re.MULTILINE,
)
_ATTRIBUTION = re.compile(r"\b20\d\d\b.{1,9}\d:\d\d|@|\b(?:wrote|writes|schrieb|écrit|escribió)\b")
POSTSCRIPT = re.compile(r"\n *p\.? ?s\b[^\n]+", re.IGNORECASE)
_FEWEST_CHARACTERS = 12
_SIGNATURE_LINE_WORDS = 12
_LONGEST_SIGNATURE = 1000


class Signature(NamedTuple):
    """Offsets in a text: of the farewell, of the name after it, and of the last line's end."""

    farewell: int
    start: int
    end: int


def signatures(text: str) -> Iterator[Signature]:
    """Each name that follows a farewell, with the lines under it.

    "Thanks." may be followed by more of the message instead. When in doubt, it is no signature.
    """
    end = 0
    for found in _SIGNED.finditer(text):
        name, gap, start = found["name"], found["gap"], found.start("name")
        first, *later = text[start : start + _LONGEST_SIGNATURE].split("\n")
        # Where line breaks were lost, a title may follow the name. Only regards vouch for that.
        runs_on = found["alone"] is None and (
            _THANKS.search(found["farewell"]) or is_prose(first) or name.lower() in stop_words("en")
        )
        if start < end or runs_on or _STATEMENT.search(name):
            continue
        is_new_sentence = gap[0] in ".!" and not ("\n" in gap and " " in name)
        is_worded = all(map(is_english_word, re.findall(r"[^\W\d_]+", name.lower())))
        if (name.istitle() and not is_new_sentence) or not (is_worded or name.isupper()):
            lines = takewhile(lambda s: not (is_prose(s) or POSTSCRIPT.match(f"\n{s}")), later)
            end = start + len("\n".join([first, *lines]).rstrip())
            yield Signature(found.start() + 1, start, end)


def without_signatures(text: str) -> str:
    kept, done = [], 0
    for farewell, _, end in signatures(text):
        kept.append(text[done:farewell].rstrip())
        done = end
    return or_whole(_UNSIGNED.sub("", "".join([*kept, text[done:]])), text)


def plain_text(text: str) -> str:
    """The text without entities and a terminal's colours, and with one kind of line break."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").strip()


def message_body(text: str, unsigned: Callable[[str], str] = without_signatures) -> str:
    """What stands between a plain text's greeting and its ending.

    A cut that would leave almost nothing isn't made.
    """
    if (found := _GREETING.match(text)) and not _STATEMENT.search(found[0]):
        text = or_whole(text[found.end() :], text)
    if found := _PLEASANTRY.match(text):
        text = or_whole(text[found.end() :], text)
    if not ("\n" in text or ". " in text or "? " in text or "! " in text):
        return text
    if "\n" in text and (">" in text or "forwarded message" in text.lower()):
        # A forwarded message is the request, and an answer may stand under what it quotes.
        text = or_whole(_QUOTATION.sub(_unquoted, _FORWARDING.sub("", text)), text)
    if tail := _TAIL.search(text):
        text = or_whole(text[: tail.start() + 1], text)
    for rule in _RULE.finditer(text):
        if not is_prose(rule[1] or ""):
            text = or_whole(text[: rule.start()], text)
            break
    return unsigned(text)


def _unquoted(quotation: re.Match[str]) -> str:
    """Leave out a quoted reply, but not what the writer presents, as after "I get this error:"."""
    lead = quotation["lead"]
    if not lead.rstrip().endswith(":"):
        return lead
    return "" if _ATTRIBUTION.search(lead) and not _STATEMENT.search(lead) else quotation[0]


def is_prose(line: str) -> bool:
    words = line.split()
    lower = sum(word.isalpha() and word.islower() for word in words)
    return line.endswith(("?", "？", "。")) or len(words) > _SIGNATURE_LINE_WORDS or lower >= 4


def or_whole(part: str, whole: str) -> str:
    part = part.strip()
    return part if len(part) >= _FEWEST_CHARACTERS else whole
