"""Text as the vectors of a sentence model."""

import sys

import numpy as np
import pandas as pd
import pytest
from processes import python
from reading import quickly
from texts import WIDTH, WORDS, questions, write_model

from nodelabel import InputError, classify, load
from nodelabel.features.sentence_model import SentenceModel

TABLE, TRUTH = questions()


def test_a_missing_extra_is_named_before_reading(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"needs onnxruntime.*nodelabel\[text\]"):
        classify("absent.csv", label="topic", embed=True)


@pytest.mark.needs("text")
class TestATinyModel:
    @pytest.fixture
    def vectors(self, here):
        return write_model(here / "tiny")

    @pytest.fixture
    def embedded(self, monkeypatch):
        """All texts that reach the model."""
        seen, embed = [], SentenceModel.embed

        def spy(model, texts, description):
            seen.extend(texts)
            return embed(model, texts, description)

        monkeypatch.setattr(SentenceModel, "embed", spy)
        return seen

    @pytest.mark.parametrize(
        ("settings", "pool"),
        [
            ({}, lambda rows: rows.mean(0)),
            ({"1_Pooling/config.json": {"pooling_mode_cls_token": True}}, lambda rows: rows[0]),
            ({"1_Pooling/config.json": {"pooling_mode": "max"}}, lambda rows: rows.max(0)),
            ({"sentence_bert_config.json": {"max_seq_length": 2}}, lambda rows: rows[:2].mean(0)),
            ({"config.json": {"max_position_embeddings": 3}}, lambda rows: rows[:3].mean(0)),
        ],
    )
    def test_pooling_and_length_follow_its_files(self, here, settings, pool):
        table = write_model(here, settings=settings)
        texts = TABLE.text[:8].tolist()
        pooled = np.array([pool(table[list(map(WORDS.index, text.split()))]) for text in texts])
        expected = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
        assert SentenceModel(".").embed(texts, "") == pytest.approx(expected, abs=1e-6)

    def test_each_text_is_embedded_once_and_in_silence(self, vectors, embedded, capfd):
        table = pd.concat([TABLE, TABLE.assign(id="again " + TABLE.id, topic=None)])
        table.loc[[50, 51], "text"] = None
        table["leak"] = table.topic  # once it is left out, the blocks are made again
        result = quickly(table, label="topic", embed="tiny", show_progress=False)
        assert sorted(embedded) == sorted(table.text.dropna().unique())
        (column,) = result.summary["columns"]
        assert column["features"] == len(WORDS) - 1 + WIDTH
        assert "with embeddings by" in str(result.summary)
        assert (result.table.label == np.tile(TRUTH, 2)).mean() > 0.9
        assert capfd.readouterr() == ("", "")

    @pytest.mark.parametrize("rest", ["", " and " + TABLE.text], ids=["whole", "partly"])
    def test_a_text_that_leaks_is_not_embedded(self, vectors, rest):
        remark = ("closed as settled " + TABLE.topic).fillna("") + rest
        summary = quickly(TABLE.assign(remark=remark), label="topic", embed="tiny").summary
        assert [one["name"] for one in summary["columns"] if "embedding" in one] == ["text"]

    def test_apply_finds_the_model_or_is_told_where_it_went(self, vectors, here, cli):
        TABLE.to_csv("questions.csv", index=False)
        files = "--nodes", "questions.csv", "--probabilities", "--out"
        options = "--label", "topic", "--method", "linear", "--embed", "tiny", "--save", "model"
        assert cli("predict", *files, "first.csv", *options)[0] == 0
        assert cli("apply", "model", *files, "second.csv")[0] == 0
        (here / "tiny").rename("moved")
        assert "is no folder. Give --embed" in cli("apply", "model", *files, "none.csv")[2]
        assert cli("apply", "model", *files, "third.csv", "--embed", "moved")[0] == 0
        outputs = {(here / f"{name}.csv").read_text() for name in ("first", "second", "third")}
        assert len(outputs) == 1
        write_model(here / "other", seed=1)
        with pytest.raises(InputError, match="is not the one that was trained with"):
            load("model").apply(TABLE, embed=here / "other")

    def test_embed_needs_text(self, vectors):
        with pytest.raises(InputError, match="--embed needs a column of text"):
            quickly(TABLE.assign(text=np.arange(len(TABLE)) % 7), label="topic", embed="tiny")
        with pytest.raises(InputError, match="no embedded column"):
            quickly(TABLE, label="topic").labeller.apply(TABLE, embed="tiny")

    @pytest.mark.parametrize(
        ("file", "content", "message"),
        [
            ("model.onnx", None, "has no ONNX weights"),
            ("tokenizer.json", None, "has no tokenizer.json"),
            ("model.onnx", "cut short", "cannot be run as a sentence model"),
            ("tokenizer.json", "{", "cannot be run as a sentence model"),
        ],
    )
    def test_a_bad_folder_is_refused_before_reading(self, vectors, here, file, content, message):
        path = here / "tiny" / file
        path.write_text(content) if content else path.unlink()
        with pytest.raises(InputError, match=message):
            classify("absent.csv", label="topic", embed="tiny")

    def test_without_a_network_the_way_out_is_named(self, here, monkeypatch):
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(here))
        with pytest.raises(InputError, match=r"could not be fetched.*give --embed a folder"):
            classify("absent.csv", label="topic", embed=True)


@pytest.mark.needs("hub")
def test_the_default_model_knows_words_that_no_label_has(here):
    animals = ["dog", "cat", "horse", "rabbit", "sheep", "goat", "donkey", "wolf", "fox", "pig"]
    cities = ["Paris", "Rome", "Berlin", "Madrid", "Vienna", "Oslo", "Lisbon", "Prague", "Dublin"]
    rows = [
        (f"{start} {word}", kind, kind if word in words[:4] else None)
        for kind, words in (("animal", animals), ("city", cities))
        for word in words
        for start in ("a picture of", "tell me about", "we all love")
    ]
    table = pd.DataFrame(rows, columns=["text", "truth", "kind"]).rename_axis("id").reset_index()
    table.drop(columns="truth").to_csv("rows.csv", index=False)
    classify("rows.csv", label="kind", embed=True, probabilities=True, out="a.csv", save="model")
    assert pd.read_csv("a.csv").label.tolist() == table.truth.tolist()

    new = {"id": [100, 101], "text": ["a hungry tiger", "a weekend in Budapest"]}
    said = python(f"""import nodelabel
model = nodelabel.load("model")
model.apply("rows.csv", probabilities=True, out="b.csv")
print(*model.apply({new}).table.label)""")
    assert said == ["animal", "city"]
    assert (here / "a.csv").read_text() == (here / "b.csv").read_text()

    model, texts = SentenceModel("all-MiniLM-L6-v2"), [*table.text, "long " * 2000]
    assert model.embed(texts, "")[:1] == pytest.approx(model.embed(texts[:1], ""), abs=1e-6)
