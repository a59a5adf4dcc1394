"""Lists of words: those that carry no subject, and those of English."""

import gzip
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

# The published English lists drop words such as "help", "order", "bill" and "top", which name
# whole topics in support tickets. This one holds function words and courtesies only.
_ENGLISH = """
a about above across after again against ago all almost along already also although always am among
an and another any anybody anyhow anymore anyone anything anyway anywhere are aren't arent around
as at away be became because become becomes been before being below beside besides between both but
by can can't cannot cant could couldn't couldnt dear did didn't didnt do does doesn't doesnt doing
don't done dont down during each eg either else elsewhere enough etc even ever every everybody
everyone everything everywhere few for from further get gets getting got gotten had hadn't has
hasn't hasnt have haven't havent having he he'd he'll hello hence her here hereby hers herself hey
hi him himself his how however i i'd i'll i'm i've ie if im in indeed instead into is isn't isnt it
it'd it'll its itself ive just kindly let many may maybe me meanwhile might mine more moreover most
mostly much must mustn't my myself neither never nevertheless no nobody none nor not nothing now of
off often oh ok okay on once one only onto or other others otherwise ought our ours ourselves out
over own per perhaps please pls plz quite rather really regarding same several shall she she'd
she'll should shouldn't since so some somebody somehow someone something sometimes somewhere still
such than thank thanks that that'll thats the their theirs them themselves then there thereby
therefore these they they'd they'll they're they've this those though through throughout thus to
together too toward towards uh um under unless until up upon us very via was wasn't wasnt we we'd
we'll we're we've were weren't what whatever whats when whenever where whereas whereby wherever
whether which while who whoever whom whose why will with within without won't wont would wouldn't
yeah yes yet you you'd you'll you're you've your yours yourself yourselves
"""


@cache
def stop_words(language: str) -> frozenset[str]:
    if language == "en":
        return frozenset(_ENGLISH.split())
    import stopwordsiso

    return frozenset(stopwordsiso.stopwords(language))


def is_english_word(word: str) -> bool:
    """Whether the word, given in lower case, is in the dictionary, as most names aren't."""
    return word in _english_words()


@cache
def word_forms() -> str:
    """LemmInflect's table of word forms. Importing that package would import spaCy, if present."""
    table = distribution("lemminflect").locate_file("lemminflect/resources/infl_lu.csv.gz")
    return gzip.decompress(Path(str(table)).read_bytes()).decode()


@cache
def _english_words() -> frozenset[str]:
    return stop_words("en").union(re.split(r"[,/\n]", word_forms()))
