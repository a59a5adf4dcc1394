"""The released names, defaults and columns. A release may add to them, but never remove."""

import inspect
import re
from inspect import Parameter
from operator import attrgetter

import polars as pl
import pytest

import gistmap
from gistmap.cli.arguments import build_parser
from gistmap.survey.comparing import Comparing

KEYWORD = Parameter.KEYWORD_ONLY
RUNNING = "encoder language random_state n_jobs cache device"
TABLE = "sheet encoding separator header"
TOPICS = "model n_topics codebook keep_non_answers llm_url llm_model time by period date_order"
TOPICS += " score tone"
TYPES = "Assignments Document Explanation Gaps GistmapWarning InputError Matches Table"
# Each call's parameters. Those before the star may be given by position.
CALLS = {
    "TopicModel": f"n_topics * codebook keep_non_answers quality {RUNNING}",
    "TopicModel.fit": "self texts y * vectors codes",
    "TopicModel.predict": "self texts * vectors",
    "TopicModel.transform": "self texts * vectors",
    "TopicModel.label": "self texts * vectors",
    "TopicModel.save": "self path *",
    "TSCTM": "n_topics * schedule augment ablation paper_loss language keep_non_answers "
    "random_state n_jobs",
    "TSCTM.fit": "self texts y * views metadata",
    "Matcher": f"* {RUNNING}",
    "Matcher.fit": "self documents y ids texts *",
    "Matcher.match": "self texts top ids * concepts evidence",
    "Matcher.score": "self texts y *",
    "Matcher.explain": "self text doc_id *",
    "Matcher.save": "self path *",
    "CGNet": "* n_concepts phrases ngram_range min_count max_df vectors threshold epochs sharpness "
    "removed_components normalize_capacities max_steps exact_evidence divergence_weight "
    "evidence_weight reconstruction capacities sinkhorn_epsilon init_scale learning_rate "
    + RUNNING,
    "CGNet.fit": "self documents y ids texts *",
    "CGNet.similarity": "self a b *",
    "assign": "scores per_text capacity * min_load conflicts text_ids doc_ids",
    "edit": "model * rename merge split drop move themes n_topics exclude include",
    "find_assignments": f"texts documents per_text capacity * min_load conflicts {RUNNING}",
    "find_gaps": f"texts documents * since llm_check {TOPICS} {RUNNING}",
    "find_matches": f"texts documents * top concepts method {RUNNING}",
    "find_topics": f"texts * {TOPICS} coded edits update pair_by quality {RUNNING}",
    "Topics.write": "self folder format report *",
    "load": "path * encoder n_jobs cache device",
    "name_topics": "model address llm * api_key timeout question",
    "open_project": "folder *",
    "read_documents": f"source * column id by_folder include exclude {TABLE}",
    "read_texts": f"source * column id thread author role where {TABLE}",
    "shares_by_group": "labels groups *",
    "shares_over_time": "labels dates * period order",
    "teach": "model texts codes * reviewed",
    "update": "model texts * vectors",
    "metrics.accuracy": "classes topics *",
    "metrics.c_v": "topics reference * window",
    "metrics.embedding_coherence": "topics vectors *",
    "metrics.mrr": "rankings *",
    "metrics.ndcg": "rankings k *",
    "metrics.nmi": "classes topics *",
    "metrics.npmi": "topics reference * window",
    "metrics.precision_at_k": "rankings k *",
    "metrics.precision_recall_f1": "truth predicted *",
    "metrics.purity": "classes topics *",
    "metrics.topic_uniqueness": "topics *",
}
# By parameter, or by call and parameter. Any other default is None.
DEFAULTS = {
    **dict.fromkeys(["n_topics", "encoder", "language", "min_count", "header"], "auto"),
    **dict.fromkeys(["period", "order"], "auto"),
    **dict.fromkeys(["keep_non_answers", "paper_loss", "concepts", "exact_evidence"], False),
    **dict.fromkeys(["llm_check", "update", "by_folder", "reviewed", "tone"], False),
    **dict.fromkeys(["cache", "normalize_capacities", "report", "evidence"], True),
    **dict.fromkeys(["conflicts", "merge", "split", "drop", "exclude", "include"], ()),
    **{"quality": "fast", "random_state": 0, "device": "cpu", "schedule": "paper", "top": 5},
    **{"min_load": 0, "method": "default", "format": "csv", "timeout": 600, "question": ""},
    **{"n_concepts": 100, "phrases": "words", "ngram_range": (1, 2), "max_df": 0.5},
    **{"threshold": 0.8, "epochs": 100, "sharpness": 30, "removed_components": 3},
    **{"max_steps": 200, "divergence_weight": 1, "evidence_weight": 1, "capacities": "tfidf"},
    **{"reconstruction": "sinkhorn", "sinkhorn_epsilon": 0.1, "init_scale": 0.5},
    "learning_rate": 0.005,
    **dict.fromkeys(["edit n_topics", "read_documents include", "read_documents exclude"]),
    "TSCTM n_topics": 50,
    "metrics.c_v window": 110,
    "metrics.npmi window": 10,
}
ESTIMATOR = "fit get_feature_names_out predict save transform"
TOPIC_MODEL = f"{ESTIMATOR} fit_predict label topics_ labels_ texts_ changes_ agreement_"
MATCHER = f"{ESTIMATOR} match score explain doc_ids_ documents_ titles_ language_"
RESULT = "report write to_pandas to_polars"
TOPIC_RESULT = f"{RESULT} topics texts model trends groups changes codes agreement review"
MEMBERS = {
    "TopicModel": TOPIC_MODEL,
    "TSCTM": f"{TOPIC_MODEL} topic_word_ vocabulary_",
    "Matcher": MATCHER,
    "CGNet": f"{MATCHER} similarity concepts_ phrases_ loss_curve_",
    "Topics": f"{TOPIC_RESULT} high_is_good",
    "Gaps": f"{TOPIC_RESULT} high_is_good gaps documents",
    "Matches": f"{RESULT} matches documents",
    "Assignments": f"{RESULT} assignments documents",
    "Project": "teach edit undo history refresh topics texts gaps review mentions nets fixes kinds",
    "Table": "columns count index to_pandas to_polars",
    "Document": "id text title parts",
    "Explanation": "text doc_id score verdict parts pairs paraphrases passage location",
}
LABELS = "topic topic_name confidence status other_topics"
TOPIC = "topic name size share words examples theme"
SHARES = "texts total share low high"
# Commands on the examples, and the columns of their tables.
COLUMNS = {
    "topics survey.csv --coded codes --score stars --tone --time month --by city": {
        "texts": f"id month city stars text codes all_codes {LABELS} tone",
        "topics": f"{TOPIC} mentions excluded description mean_score mean_low mean_high impact "
        "impact_low impact_high effect negative positive praise complaints repeated_text "
        "repeated_share",
        "agreement": "name coded precision recall f1 note",
        "review": "text_id text codes",
        "trends": f"topic name period {SHARES} trend overall_trend",
        "groups": f"topic name group {SHARES} difference by",
    },
    "gaps messages.csv articles --encoder none": {
        "texts": f"id created plan text theme {LABELS} coverage doc_id gap passage",
        "topics": f"{TOPIC} coverage verdict unanswered doc_id missing mentions excluded "
        "description repeated_text repeated_share",
        "gaps": "gap title texts certainty action doc_id passage missing examples location",
        "documents": "doc_id title texts",
    },
    "match messages.csv articles --encoder none": {
        "matches": "text_id doc_id rank score verdict evidence passage location text title"
    },
    "assign messages.csv articles --per-text 1 --capacity 99 --encoder none": {
        "assignments": "text_id doc_id score text title verdict"
    },
}
SHARED = (
    f"help out column id {TABLE} language encoder seed threads device quality format no-cache "
    "no-report quiet"
)
DOCUMENTS = "doc-column doc-id by-folder include exclude"
FINDING = "topics codebook keep-non-answers"
COMPARING = "time by period date-order score tone"
OPTIONS = {
    "topics": f"{FINDING} coded {COMPARING} llm-url llm-model method schedule augment pair-by",
    "teach": f"coded texts {COMPARING}",
    "label": "scheduler",
    "edit": f"topics texts {COMPARING} llm-url llm-model",
    "update": COMPARING,
    "index": f"method {DOCUMENTS}",
    "match": f"top concepts method scheduler {DOCUMENTS}",
    "assign": f"per-text capacity min-load conflicts {DOCUMENTS}",
    "gaps": f"model since llm-check {FINDING} {COMPARING} llm-url llm-model {DOCUMENTS}",
}


def test_the_package_exports_these_names_alone():
    names = {call.split(".")[0] for call in CALLS} | set(TYPES.split())
    assert set(gistmap.__all__) == names | {"Project"}


@pytest.mark.parametrize("call", CALLS)
def test_parameters(call):
    found = inspect.signature(attrgetter(call)(gistmap)).parameters.values()
    positional, named = (part.split() for part in CALLS[call].split("*"))
    kinds = {kind: [each.name for each in found if each.kind == kind] for kind in type(KEYWORD)}
    assert kinds[Parameter.POSITIONAL_OR_KEYWORD][: len(positional)] == positional
    unpacked = Comparing.__annotations__ if kinds[Parameter.VAR_KEYWORD] else ()
    assert {*kinds[KEYWORD], *unpacked} >= set(named)


@pytest.mark.parametrize("call", CALLS)
def test_defaults(call):
    for name, parameter in inspect.signature(attrgetter(call)(gistmap)).parameters.items():
        if parameter.default is not Parameter.empty and name in CALLS[call].split():
            assert parameter.default == DEFAULTS.get(f"{call} {name}", DEFAULTS.get(name)), name


@pytest.mark.parametrize("name", MEMBERS)
def test_members(name):
    kind = getattr(gistmap, name)
    names = {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}
    assert names >= set(MEMBERS[name].split())


@pytest.mark.parametrize("line", COLUMNS)
def test_columns(line, run, examples):
    words = [examples / each if (examples / each).exists() else each for each in line.split()]
    run(*words, "--out", "out", "--no-report")
    for table, columns in COLUMNS[line].items():
        assert pl.read_csv(f"out/{table}.csv", infer_schema=False).select(columns.split()).height


@pytest.mark.parametrize("command", OPTIONS)
def test_options(command, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([command, "--help"])
    listed = re.findall(r"^  (?:-h, )?--([a-z-]+)", capsys.readouterr().out, re.MULTILINE)
    assert set(listed) >= set(f"{SHARED} {OPTIONS[command]}".split())
