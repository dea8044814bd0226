"""Posts labelled as abusive or not."""

from rumorwatch_models.corpora import DataFolder, Example
from rumorwatch_models.sets import unlabelled
from rumorwatch_models.sets.labelled import Labelled, alone, sample, single_posts, text_key
from rumorwatch_models.sets.written import Patterns
from rumorwatch_models.text import clean


def offensive(data: DataFolder, split: str) -> Labelled:
    posts = data.examples(f"tweeteval-offensive/{split}")
    return Labelled.of((post, int(post.row["label"] == "offensive")) for post in posts)


def pupils(data: DataFolder, most: int) -> list[Example]:
    """Posts for a teacher to label: quarrels, politics, replies to news, and plain claims."""
    quarrels = single_posts(data, "tweeteval-hate/train", "davidson2017/all")
    return [
        *offensive(data, "train").examples,
        *sample([post for post in quarrels if post.row["label"] != "offensive"], most // 4),
        *sample([post for post in quarrels if post.row["label"] == "offensive"], most // 20),
        *sample(single_posts(data, "pstance/train", "semeval2016-stance/train"), most // 3),
        *sample(unlabelled.conversations(data), most // 3),
        *sample(unlabelled.claims(data), most // 30),
    ]


def written(data: DataFolder, count: int) -> Labelled:
    """Attacks on groups, and posts that name a group or retell an attack and mean no harm."""
    posts = offensive(data, "train").pairs()
    insults = [clean(post.text) for post, abusive in posts if abusive and len(post.text) < 70]
    patterns = Patterns("abuse", insult=insults)
    tested = {text_key(row["text"]) for row in data.rows("hatecheck/test")}
    texts = [
        (text, int(kind == "abusive"))
        for kind, share in (("abusive", 0.48), ("harmless", 0.25), ("objection", 0.24))
        for text in patterns.write(kind, int(share * count))
    ]
    texts += [(text, 0) for text in Patterns("everyday").write("statement", count // 30)]
    return Labelled.of(
        (alone(text), abusive)
        for text, abusive in texts
        if not any(map(text_key(text).__contains__, tested))
    )


def hate(data: DataFolder) -> Labelled:
    """These sets' other posts are often offensive, so only the hateful ones keep their label."""
    posts = single_posts(data, "tweeteval-hate/train", "davidson2017/all")
    return Labelled.of((post, 1) for post in posts if post.row["label"] == "hate" and post.text)
