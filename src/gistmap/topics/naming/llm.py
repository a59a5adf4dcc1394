"""Ask a language model for topic names, through an OpenAI-compatible address."""

from dataclasses import replace

from gistmap.chat import Chat, ChatError
from gistmap.errors import listing
from gistmap.feedback import count_of, stage, warn
from gistmap.topics.fitted import Fit, Model, fit_of
from gistmap.topics.naming.describing import describe_topics
from gistmap.topics.state import Topic

_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 300
_LONGEST_NAME = 80
_INSTRUCTION = (
    "You name topics. Given a topic's words and example texts, reply with a name of two to five "
    "words, in the language of the examples, and nothing else."
)


def name_topics(
    model: Model, address: str, llm: str, *, api_key: str | None = None, timeout: float = 30
) -> Model:
    """A new model whose topics are named by the language model `llm`, served at `address`.

    Only each topic's words and three shortened examples are sent, after a warning that says so.
    A name that a person chose stays, and so does the built-in name when a call fails. The key
    defaults to the environment variable GISTMAP_API_KEY.
    """
    named = with_llm_names(fit_of(model), Chat(address, llm, api_key, timeout))
    return model.with_fit(replace(named, changes=None))


def with_llm_names(fit: Fit, chat: Chat | None) -> Fit:
    if chat is None:
        return fit
    wanted = [topic for topic in fit.state.topics if not topic.own_name]
    warn(
        f"Sending the words and {_EXAMPLES} example texts of {count_of(len(wanted), 'topic')} "
        f"to {chat.host}, for names."
    )
    topics = {topic.id: topic for topic in fit.state.topics}
    failures: dict[int, str] = {}
    with stage("Asking for names", len(wanted)) as advance:
        for topic in wanted:
            try:
                name = _name_in(chat.ask(_INSTRUCTION, _question(topic)))
                others = {each.name.casefold() for each in topics.values() if each.id != topic.id}
                if name.casefold() in others:
                    raise ChatError("the reply repeats another topic's name")
                topics[topic.id] = replace(topic, name=name)
            except ChatError as error:
                failures[topic.id] = str(error)
            advance(1)
    if failures:
        reasons = "; ".join(dict.fromkeys(failures.values()))
        warn(f"Kept the built-in name of topic {listing(failures)}: {reasons}.")
    return replace(fit, state=describe_topics(fit.state, topics.values()))


def _question(topic: Topic) -> str:
    examples = [f"- {text[:_EXAMPLE_CHARACTERS]}" for text in topic.examples[:_EXAMPLES]]
    return "\n".join([f"Words: {', '.join(topic.words)}", "Examples:", *examples])


def _name_in(reply: str) -> str:
    lines = reply.splitlines()
    name = lines[0].strip(" \"'“”*`#.")
    if not name or len(lines) > 1 or len(name) > _LONGEST_NAME or not name.isprintable():
        raise ChatError("the reply wasn't a short name")
    return name
