"""English for names: word classes and forms, and general headings."""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from gistmap.text.stopwords import word_forms


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Each tag is one letter, so that a regular expression can find phrases in a sentence's tags.
_FUNCTION_WORDS = {
    # Determiner, preposition, "to" and "and".
    "D": "a an the my our your his her their its this these those some any another each every",
    "P": "about after against as at before between by during for from in inside into of off on "
    "onto out outside over per regarding through under up via with within without",
    "T": "to",
    "C": "and & or",
    # Forms of "be" and "have", modals, and negations.
    "B": "am is are was were be been being i'm im it's that's what's there's we're they're you're "
    "he's she's seems seemed",
    "H": "has have had having i've ive we've they've you've",
    "M": "can could do does did may might must shall should will would please pls plz i'd i'll",
    "X": "not never isn't isnt aren't arent wasn't wasnt weren't hasn't hasnt haven't havent "
    "hadn't doesn't doesnt don't dont didn't didnt won't wont",
    "Y": "cannot can't cant couldn't couldnt wouldn't shouldn't",
    # Subject and object pronouns, and adverbs.
    "S": "i we you they he she who u",
    "O": "me us him them it myself yourself something anything everything someone anyone",
    "A": "very so too really also just still already always ever even yet quite now again only",
    # Words that are in no name, though the lexicon has them as nouns, verbs or adjectives.
    "-": "thing things way ways lot lots bit kinds sort today yesterday tomorrow tonight ago "
    "one two three four five six seven eight nine ten couple sure able unable possible sir madam "
    "mam guys like well no yes ones else etc back due plus long",
    # Verbs that only introduce what a text is about.
    "L": "want wants wanted wanna need needs needed know knew think thought tell told say says "
    "said try trying tried wonder wondering mean means let seem believe hope wish going go goes "
    "went done doing happen happens happened happening suggest explain keep keeps kept",
}
FUNCTION_TAGS = {word: tag for tag, words in _FUNCTION_WORDS.items() for word in words.split()}
PARTICLES = _set("up in out off down")
QUESTION_WORDS = _set(
    "how what what's why when where which who is are was can could do does did will should"
)
# What has become of a thing. These read as well before a noun as after it.
STATES = _set(
    "blocked broken canceled cancelled damaged declined delayed denied expired failed forgotten "
    "frozen locked lost missed missing pending refused rejected reverted stolen stuck suspended "
    "supported unsupported"
)
# Nouns that say nothing alone.
VAGUE = _set(
    "amount day detail hour info issue item look minute month number option people person "
    "problem question reason stuff time week year"
)
QUALITIES = {
    "accurate": "accuracy",
    "available": "availability",
    "compatible": "compatibility",
    "effective": "effectiveness",
    "eligible": "eligibility",
    "reliable": "reliability",
    "safe": "safety",
    "secure": "security",
}
PRAISE = _set(
    "amazing attentive awesome beautiful best brilliant caring comfortable compassionate "
    "considerate courteous delicious efficient excellent exceptional fab fabulous fantastic "
    "friendly good great happy helpful impressed kind knowledgeable love loved lovely nice "
    "outstanding perfect pleasant pleased polite professional reassuring respectful satisfied "
    "superb supportive welcoming wonderful"
)
BLAME = _set(
    "abysmal appalling awful bad dirty disappointed disappointing disgraceful disgusting dreadful "
    "hate horrible incompetent pathetic poor ridiculous rubbish rude shocking stupid terrible "
    "unacceptable uncomfortable unfriendly unhappy unhelpful unprofessional useless worst"
)
# For a topic so broad that its texts never name it: no report of a football match says "sports".
_BY_FIELD = """
sports, politics, world news, war and conflict, business and finance, the economy, stock markets,
science, technology, technology companies, phones and computers, entertainment, film and television,
music, books, arts and culture, health and medicine, crime and courts, weather, natural disasters,
the environment, energy, education, religion, travel, food and drink, fashion and beauty, animals
and pets, family, friendship, love and relationships, holidays and celebrations, home and garden,
housing, cars and driving, public transport, video games, social media, exercise and fitness, diet
and nutrition, the outdoors, immigration, human rights, ethics, laws and regulations, taxes,
pensions and benefits, insurance, jobs and careers

prices and fees, payments, billing, refunds and returns, discounts and offers, orders, shipping and
delivery, bookings, cancellations, subscriptions, account access, account settings, privacy and
personal data, security and fraud, eligibility, forms and documents, customer support, contact
details, opening hours, locations, product quality, product information, sizes and fit, packaging,
warranty, faults and repairs, lost property, setup and installation, software updates, errors and
crashes, speed and performance, connectivity, integrations, notifications, ease of use, design and
layout, sound and audio, picture and display, battery and charging, documentation, feature requests,
reports and analytics, marketing

staff attitude, staffing levels, waiting times, speed of service, communication, information and
advice, being listened to, care and support, medical treatment, medication, facilities, cleanliness,
noise, parking, accessibility, safety, activities and events, value for money, overall experience,
management and leadership, pay and benefits, workload, work-life balance, career development,
training, teamwork, workplace culture, teaching, course content, exams and assessment

greetings, thanks, short replies, requests for help, nothing to improve, suggestions for improvement
"""
HEADINGS = [" ".join(each.split()) for each in re.split(",|\n\n", _BY_FIELD)]


class Verb(NamedTuple):
    base: str
    participle: str
    gerund: str


class Lexicon(NamedTuple):
    """`nouns` gives each form's singular, and `verbs` each form's tag and its verb.

    `plurals` gives a singular's plurals; one that can be a mass noun is among its own.
    A verb's tag is V for the base form, Z for "-s", G for "-ing", and E for the past forms.
    """

    nouns: dict[str, str]
    plurals: dict[str, list[str]]
    verbs: dict[str, tuple[str, Verb]]
    adjectives: frozenset[str]
    adverbs: frozenset[str]


@cache
def english_lexicon() -> Lexicon:
    rows = defaultdict(list)
    for line in word_forms().splitlines():
        base, word_class, forms = line.split(",", 2)
        if base.islower():
            rows[word_class].append((base, forms))
    nouns = {plural: base for base, forms in rows["noun"] for plural in forms.split("/")}
    verbs: dict[str, tuple[str, Verb]] = {}
    for base, forms in rows["verb"]:
        past, participles, gerunds, present = (each.split("/") for each in forms.split(",")[:4])
        # Of "canceling" and "cancelling", the second is right in more countries.
        usual = -1 if base.endswith("l") else 0
        verb = Verb(base, participles[usual] or past[usual], gerunds[usual])
        for tag, spellings in zip("EEGZ", (past, participles, gerunds, present), strict=True):
            verbs |= dict.fromkeys(spellings, (tag, verb))
        verbs[base] = "V", verb
    adjectives, adverbs = (
        frozenset(",".join(map(",".join, rows[name])).split(",")) for name in ("adj", "adv")
    )
    plurals = {
        base: forms.split("/")
        for base, forms in rows["noun"]
        if forms and nouns.get(base, base) == base
    }
    nouns |= {base: base for base in plurals}
    return Lexicon(nouns, plurals, verbs, adjectives, adverbs)
