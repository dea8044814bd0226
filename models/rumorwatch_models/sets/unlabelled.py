"""Posts used without their labels."""

from rumorwatch_models.corpora import TEST_EVENTS, TRAINING_EVENTS, DataFolder, Example
from rumorwatch_models.labels import Place
from rumorwatch_models.sets.labelled import alone, sample, single_posts, text_key


def conversations(data: DataFolder) -> list[Example]:
    """Threads, less those of the stance dev set."""
    dev = {row["conversation_id"] for row in data.rows("rumoureval2019/dev")}
    labelled = data.examples("rumoureval2019/train")
    threads = [
        *data.pheme(*TRAINING_EVENTS),
        *(e for e in labelled if e.row["event"] not in (*TEST_EVENTS, *TRAINING_EVENTS)),
        *data.examples("mt-csd/train"),
    ]
    return [e for e in threads if e.row["conversation_id"] not in dev]


def statements(data: DataFolder) -> list[Example]:
    """Single posts and claims, on subjects that the threads lack."""
    names = ("semeval2016-stance", "pstance", "liar", "claimbuster")
    return _untested(data, single_posts(data, *(f"{name}/train" for name in names))) + claims(data)


def claims(data: DataFolder) -> list[Example]:
    rows = data.rows("checkthat2020-matching/factchecks", "covid-fact/train")
    return _untested(data, [alone(row["claim"]) for row in rows])


def replies(data: DataFolder, most: int) -> list[Example]:
    """Replies for a teacher to label. Those made to a rumor are the likeliest to take a stance."""
    posts = [post for post in conversations(data) if post.text and post.place != Place.ROOT]
    rumors = {
        e.row["id"] for e in data.pheme(*TRAINING_EVENTS) if e.row["labels"].get("rumor") is True
    }
    direct = [post for post in posts if post.place == Place.REPLY_TO_ROOT]
    likely = sample([post for post in direct if post.row["conversation_id"] in rumors], most // 2)
    taken = {post.row["id"] for post in likely}
    return likely + sample([post for post in posts if post.row["id"] not in taken], most // 2)


def _untested(data: DataFolder, examples: list[Example]) -> list[Example]:
    """Fact-checkers' sets share claims with each other."""
    tested = {text_key(row["claim"]) for row in data.rows("climate-fever/test", "covid-fact/test")}
    return [example for example in examples if text_key(example.text) not in tested]
