from gistmap.topics.naming.groups import name_groups


def test_small_groups_get_distinct_names(texts):
    soundbar = ["How do I connect a soundbar?", "Can I connect a soundbar by cable?"]
    names = name_groups([soundbar, soundbar, ["is it?"]], texts, "en", None, None)
    assert "soundbar" in names[0]
    assert len(set(names)) == 3
