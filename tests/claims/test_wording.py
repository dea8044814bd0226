"""What words alone show: who denies whom, and what is about something else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorwatch_models.claims.marks import marks
from rumorwatch_models.claims.relations import differences, opposed

DEAD = "Dara Quill is dead"


@pytest.mark.parametrize(
    "denial",
    [
        "Dara Quill is not dead, it's a hoax",
        "DARA QUILL IS NOT DEAD",
        "Dara Quill Is Not Dead",
        "Dara Quill is not dead. Stop saying she is dead #RIPDaraQuill",
        "Dara Quill isn’t dead",
        "dara quill didnt die",
        "Dara Quill is alive and well",
        "Dara Quill has not passed away",
        "Dara Quill dead? No, she is not dead.",
        "Reports that Dara Quill is dead are false",
        "FAKE NEWS: Dara Quill is dead",
        "It's not true that Dara Quill has died",
        "Agent denies rumours of Dara Quill's death",
        "There is no evidence that Dara Quill died",
        "Dara Quill falls victim to death hoax",
    ],
)
def test_a_denial_opposes_the_claim_and_agrees_with_other_denials(matcher, denial):
    assert opposed(matcher.read(denial), matcher.read(DEAD))
    assert not opposed(matcher.read(denial), matcher.read("Dara Quill is not dead"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("RIP Dara Quill", DEAD),
        ("I can't believe Dara Quill is dead", DEAD),
        ("Dara Quill is dead, no cause given yet", DEAD),
        ("Dara Quill is dead. This is not a hoax", DEAD),
        ("Dara Quill is dead, please tell me it's not true", DEAD),
        ("12 dead in the fire, 3 survived", "12 dead in the fire"),
        ("Mayor arrested for filing false reports", "The mayor has been arrested"),
        ("No way! Dara Quill has died", DEAD),
        ("The moon landing was a hoax", "The moon landing was faked"),
        ("Police seized fake passports at the port", "Passports were seized at the port"),
        ("Vaccines are not safe", "Vaccines are dangerous"),
    ],
)
def test_other_negative_words_deny_nothing(matcher, one, other):
    assert not opposed(matcher.read(one), matcher.read(other))


@pytest.mark.parametrize(
    ("one", "other", "found"),
    [
        ("2 dead in Lyon factory fire", "12 dead in Lyon factory fire", ["number"]),
        ("Two people killed in the fire", "Death toll in the fire rises to 12", ["number"]),
        ("Twelve dead in Lyon factory fire", "12 killed in a fire in Lyon", []),
        ("2 gunmen leave 12 dead in Lyon", "2 dead in Lyon", ["number"]),
        ("Lyon fire kills 2000 people", "Dozens dead in Lyon fire", ["number"]),
        ("People dead in Lyon fire", "2 dead in Lyon fire", ["number"]),
        ("5 million lost power", "5,000,000 lost power", []),
        ("Schools closed on Monday", "Schools closed on Friday", ["time"]),
        ("Earthquake hits Japan", "Earthquake hits Chile", ["subject"]),
        ("1,200 evacuated at 5 pm", "1200 evacuated at 6 pm", []),
        ("Explosion at a school in Lyon", "Explosion at a school in Madrid", ["place"]),
        ("Explosion in Lyon, France", "Explosion in France", []),
        ("Tom Hanks has died", "Tom Cruise has died", ["subject"]),
        ("Dara Quill wins an award", DEAD, ["event"]),
        ("Putin is dead", "Obama is dead", ["subject"]),
        ("Hanks has died", "Actor Tom Hanks has died", []),
        ("The 2019 marathon was cancelled", "The 2024 marathon was cancelled", ["time"]),
    ],
)
def test_another_number_place_subject_or_time_is_seen(matcher, one, other, found):
    assert differences(matcher.read(one), matcher.read(other)) == found


@pytest.mark.parametrize(
    "claim",
    [
        "Masks do not work",
        "Tap water is dangerous",
        "The moon landing was faked",
        "Quill is Syrian",
    ],
)
@pytest.mark.parametrize("frame", ["Reports that {} are false", "It's not true that {}"])
def test_a_rejection_opposes_any_claim_even_a_negative_one(matcher, claim, frame):
    assert opposed(matcher.read(frame.format(claim)), matcher.read(claim))


@pytest.mark.parametrize(
    ("text", "perishable"),
    [
        ("Dara Quill has died, cause unknown", True),
        ("Blast at research lab", True),
        ("Smoking causes deaths", False),
        ("The flu shot gives you the flu", False),
        ("Open borders bring crime", False),
    ],
)
def test_only_a_report_of_an_event_goes_out_of_date(matcher, text, perishable):
    assert matcher.read(text).perishable == perishable


WORDS = (
    "not no dead alive hoax it's a is in Lyon Quill 2 12 2019 , ? . #FakeNews @x http://a/b é 死"
)
TEXTS = st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join) | st.text(max_size=20)


@given(TEXTS, TEXTS)
def test_relations_are_mutual_and_no_text_differs_from_itself(matcher, one, other):
    a, b = matcher.read(one), matcher.read(other)
    assert (opposed(a, b), differences(a, b)) == (opposed(b, a), differences(b, a))
    assert (opposed(a, a), differences(a, a)) == (False, [])


def test_copies_and_links_share_marks_whatever_their_dress():
    original = marks("The dam has burst! https://www.news.example/dam?id=7&utm_source=a")
    assert marks("RT @ann: the dam has BURST http://news.example/dam/?id=7#top.") == original
    assert marks("The dam has burst? https://news.example/dam?id=8").all[0] not in original.all
    assert marks("https://news.example/ http://t.co/ab… http://[").all == ()
    assert marks("@ann arrested for fraud").copy != marks("@bob arrested for fraud").copy
