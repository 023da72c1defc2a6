"""Long runs on Spark, which cut their lineage and outlive an executor."""

from on_spark import (
    local_scores,
    same_scores,
    vector_frames,
)
from processes import python

from nodelabel.engines.spark import blocks
from nodelabel.spark import OGC


def test_lineage_is_bounded_and_checkpoints_are_deleted(
    spark, nothing_is_left_behind, monkeypatch, tmp_path
):
    frames = vector_frames(spark)
    monkeypatch.setattr(blocks, "MOST_DEPTH", 9)
    spark.sparkContext.setCheckpointDir(str(tmp_path))
    stored = []
    model = OGC(numPartitions=2, max_iter=7).fit(
        *frames, scores=True, callback=lambda _: stored.append({*tmp_path.glob("*/rdd-*")})
    )
    spark.sparkContext.setCheckpointDir(None)
    assert set().union(*stored) - stored[-1], "earlier checkpoints go once later ones stand"
    assert not list(tmp_path.glob("*/rdd-*"))
    same_scores(model.predictions, local_scores("ogc", max_iter=7))


def test_an_executor_may_die_during_training():
    """Separate executor processes. One is killed after a checkpoint, and one in GCN's training."""
    said = python("""
import psutil, pyarrow as pa
from on_spark import EDGES, NODES, local_scores, same_scores
from nodelabel.engines.spark import blocks
from nodelabel.spark import GCN, OGC, session

spark, blocks.MOST_DEPTH = session("local-cluster[2,1,1024]"), 9
frames = [spark.createDataFrame(pa.Table.from_pandas(frame)) for frame in (NODES, EDGES)]

def our_jvms():
    return [child for child in psutil.Process().children(recursive=True) if child.name() == "java"]

def kill(step):
    if step.iteration == step.total - 1:
        next(jvm for jvm in our_jvms() if "--executor-id" in jvm.cmdline()).kill()
        print("killed")

for kind, settings in (OGC, {"max_iter": 4}), (GCN, {"epochs": 2}):
    model = kind(numPartitions=2, distributed=True, **settings).fit(*frames, scores=True,
    callback=kill)
    same_scores(model.predictions, local_scores(kind.method, **settings))
sockets = [socket for jvm in our_jvms() for socket in jvm.net_connections()]
listening = [socket.laddr.ip for socket in sockets if socket.status == "LISTEN"]
assert listening and all(address.endswith("127.0.0.1") for address in listening), listening
spark.stop()
""")
    assert said == ["killed", "killed"]
