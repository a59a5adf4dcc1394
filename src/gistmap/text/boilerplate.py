"""Find the request in a message, under its greeting, signature, footer and quoted replies."""

import html
import re
from collections.abc import Collection
from itertools import takewhile

from gistmap.text.sentences import Span, sentences
from gistmap.text.stopwords import is_english_word

# A bare opening tag may be what the text is about, as in "the <table> tag is ignored".
_MARKUP = re.compile(r"</\w|<(?:br|p)\b|<\w+ [\w-]+=", re.IGNORECASE)
_TAG = re.compile(
    r"<style\b[^<]*</style>|<!(?:--|doctype)[^<>]*>"
    r"|</?(?:(p|br|hr|div|li|tr|td|th|h\d|pre|blockquote|title)|a|b|i|u|em|strong|span|font|code"
    r"|ul|ol|table|thead|tbody|img|html|head|meta|body|o:p)(?:\s[^<>]{0,500})?/?>",
    re.IGNORECASE,
)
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
_FAREWELL = (
    r"(?:(?:with )?(?:best|kind|kindest|warm|warmest|many) )?(?:regards|wishes|thanks)"
    r"|thank you|thanks (?:and|&) regards|cheers|best"
    r"|sincerely|yours (?:sincerely|faithfully|truly)"
    r"|all the best|(?:mit )?(?:freundlichen?|vielen?|besten?|lieben?) (?:grüßen?|grüssen?|dank)"
    r"|mfg|(?:bien )?cordialement|merci|saludos(?: cordiales)?|un saludo|atentamente|gracias"
    r"|cordiali saluti|atenciosamente|met vriendelijke groet(?:en)?"
)
_COURTESY = r"(?: (?:in advance|again|a lot|so much|very much|for (?:your|the|any) \w+))*"
# These two start at the line break or the stop before, so that the search can skip to one.
_SIGN_OFF = re.compile(
    rf"[\n.!?](?:(?<=\n)| ) *(?i:(?:{_FAREWELL}){_COURTESY})"
    r"(?:[,.!]*+ *+(?:\n|$)|[,.!]++ (?:[A-Z][\w.'-]*+ ?){1,4}(?:[\n,|]|$))"
)
_SIGNED = re.compile(
    rf"[\n.!?](?:(?<=\n)| ) {{0,8}}(?:(?i:(?:{_FAREWELL}){_COURTESY})|(?<=\n)--(?= ?\r?\n))"
    r"(?P<gap>[,.!]{0,3}\s{1,8})(?!(?:in|for|to) )"
    r"(?P<name>[^\W\d_][\w.'’-]{0,30}(?: (?:[^\Wa-z][\w.'’-]{0,30}|v[ao]n|de[lr]?)){0,3})"
    r"(?= ?(?:[\r\n|]|(?:, [^\Wa-z]|\()[^\n.!?]{0,60}(?:\n|$)|$))"
)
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
_POSTSCRIPT = re.compile(r"\n *p\.? ?s\b[^\n]+", re.IGNORECASE)
_FEWEST_CHARACTERS = 12
_SIGNATURE_LINE_WORDS = 12
_LONGEST_SIGNATURE = 2000


def without_boilerplate(text: str) -> str:
    """The part of a text worth analysing. A cut that would leave almost nothing isn't made."""
    if "<" in text and _MARKUP.search(text):
        text = _TAG.sub(lambda tag: "\n" if tag[1] else "", text)
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return message_body(text.strip())


def message_body(text: str) -> str:
    """What stands between a plain text's greeting and its ending."""
    if (found := _GREETING.match(text)) and not _STATEMENT.search(found[0]):
        text = _or_whole(text[found.end() :], text)
    if found := _PLEASANTRY.match(text):
        text = _or_whole(text[found.end() :], text)
    if "\n" in text or ". " in text or "? " in text or "! " in text:
        text = _without_ending(text)
    return text


def signature(text: str) -> Span | None:
    """The name, and any lines under it, that follow a message's farewell.

    "Thanks." may be followed by more of the message instead. When in doubt, there is none.
    """
    for found in _SIGNED.finditer(text, max(0, len(text) - _LONGEST_SIGNATURE)):
        name, start = found["name"], found.start("name")
        is_formal = found["gap"].startswith(",") and "\n" in found["gap"] and name.istitle()
        is_worded = all(map(is_english_word, re.findall(r"[^\W\d_]+", name.lower())))
        if not _STATEMENT.search(name) and (is_formal or not is_worded):
            first, *later = text[start:].split("\n")
            lines = [first, *takewhile(lambda line: not _is_prose(line), later)]
            return start, start + len("\n".join(lines).rstrip())
    return None


def without_sentences(text: str, unwanted: Collection[str]) -> str:
    """How a model of format 1 leaves out what its collection repeated."""
    found = (text[start:end] for start, end in sentences(text))
    return _or_whole("\n".join(each for each in found if each not in unwanted), text)


def _without_ending(text: str) -> str:
    if "\n" in text and (">" in text or "forwarded message" in text.lower()):
        # A forwarded message is the request, and an answer may stand under what it quotes.
        text = _or_whole(_QUOTATION.sub(_unquoted, _FORWARDING.sub("", text)), text)
    if tail := _TAIL.search(text):
        text = _or_whole(text[: tail.start() + 1], text)
    for rule in _RULE.finditer(text):
        if not _is_prose(rule[1] or ""):
            text = _or_whole(text[: rule.start()], text)
            break
    for sign_off in _SIGN_OFF.finditer(text):
        if len(text) - sign_off.end() >= _LONGEST_SIGNATURE:
            continue
        after = text[sign_off.end() :]
        # "Thanks!" can be followed by more of the message, whose lines are longer than a
        # signature's, or ask something.
        lines = _POSTSCRIPT.sub("", "\n" + after).splitlines()
        if not any(map(_is_prose, lines)):
            postscripts = "".join(_POSTSCRIPT.findall("\n" + after))
            return _or_whole(text[: sign_off.start() + 1].rstrip() + postscripts, text)
    return text


def _unquoted(quotation: re.Match[str]) -> str:
    """Leave out a quoted reply, but not what the writer presents, as after "I get this error:"."""
    lead = quotation["lead"]
    if not lead.rstrip().endswith(":"):
        return lead
    return "" if _ATTRIBUTION.search(lead) and not _STATEMENT.search(lead) else quotation[0]


def _is_prose(line: str) -> bool:
    words = line.split()
    lower = sum(word.isalpha() and word.islower() for word in words)
    return line.endswith(("?", "？", "。")) or len(words) > _SIGNATURE_LINE_WORDS or lower >= 4


def _or_whole(part: str, whole: str) -> str:
    part = part.strip()
    return part if len(part) >= _FEWEST_CHARACTERS else whole
