"""The public names and options. Programs rely on them, so a release may add but never remove."""

import inspect
import re
from inspect import Parameter
from operator import attrgetter

import pytest

import gistmap
from gistmap.cli.arguments import build_parser
from gistmap.jobs.breakdowns import Comparing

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
    "Matcher.match": "self texts top ids * concepts",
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
    "Topics.write": "self folder format report * keep",
    "load": "path * encoder n_jobs cache device",
    "name_topics": "model address llm * api_key timeout question",
    "read_documents": f"source * column id by_folder include exclude {TABLE}",
    "read_texts": f"source * column id {TABLE}",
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
SHARED = (
    f"help out column id doc-column doc-id by-folder include exclude {TABLE} language encoder seed "
    "threads device quality format no-cache no-report quiet"
)
FINDING = "topics codebook keep-non-answers"
COMPARING = "time by period date-order score tone"
OPTIONS = {
    "topics": f"{FINDING} coded {COMPARING} llm-url llm-model method schedule augment pair-by",
    "teach": f"coded texts {COMPARING}",
    "label": "scheduler",
    "edit": f"topics texts {COMPARING} llm-url llm-model",
    "update": COMPARING,
    "index": "method",
    "match": "top concepts method scheduler",
    "assign": "per-text capacity min-load conflicts",
    "gaps": f"model since llm-check {FINDING} {COMPARING} llm-url llm-model",
}


def test_the_package_exports_these_names_alone():
    names = {call.split(".")[0] for call in CALLS} | set(TYPES.split())
    assert set(gistmap.__all__) == names
    assert {f"metrics.{name}" for name in gistmap.metrics.__all__} <= set(CALLS)


@pytest.mark.parametrize("call", CALLS)
def test_parameters(call):
    found = inspect.signature(attrgetter(call)(gistmap)).parameters.values()
    positional, named = (part.split() for part in CALLS[call].split("*"))
    kinds = {kind: [each.name for each in found if each.kind == kind] for kind in type(KEYWORD)}
    assert kinds[Parameter.POSITIONAL_OR_KEYWORD] == positional
    unpacked = Comparing.__annotations__ if kinds[Parameter.VAR_KEYWORD] else ()
    assert {*kinds[KEYWORD], *unpacked} == set(named)


@pytest.mark.parametrize("command", OPTIONS)
def test_options(command, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([command, "--help"])
    listed = re.findall(r"^  (?:-h, )?--([a-z-]+)", capsys.readouterr().out, re.MULTILINE)
    assert set(listed) == set(f"{SHARED} {OPTIONS[command]}".split())
