"""The parts of stance toward a target, and the shipped models on targets they never saw."""

import gzip

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rumorwatch.pipeline.offline import label_all
from rumorwatch.posts import Post
from rumorwatch_models.errors import ModelError
from rumorwatch_models.targets.commonsense import NEIGHBOUR, POST, TARGET, Commonsense
from rumorwatch_models.targets.gcn import GraphBranch
from rumorwatch_models.targets.names import addressed, mention, searchable
from rumorwatch_models.targets.variational_topics import VariationalTopics
from rumorwatch_models.training.concepts import read_commonsense
from rumorwatch_models.training.vtn import ReversedGradient

GRAPH = Commonsense(["", "coal", "energy", "wind", "cake"], [[], [2], [1, 3], [2], []])


@pytest.mark.parametrize(
    ("text", "target", "side"),
    [
        ("Vaccines save lives. Go and get your shot!", "vaccination", "favor"),
        ("Nobody is sticking that poison in my kids. No vaccines, ever.", "vaccination", "against"),
        ("Lovely weather for a picnic", "vaccination", "none"),
        ("@MayorQuillon you are a disgrace, resign now", "Mayor Quillon", "against"),
        ("Thank you @quillon, the best mayor we've had", "@quillon", "favor"),
        ("Cars ruin the city centre, get them out", "cars should be banned downtown", "favor"),
        ("Women deserve equal pay and I am proud to be a feminist", "feminist movement", "favor"),
        ("Mayor Quillon will open the new library on Friday at 10am", "Mayor Quillon", "none"),
        ("I love Apple", "Apple", "favor"),
        ("I hate Mondays", "Mondays", "against"),
        ("Lovely weather for a picnic", "Atheism", "none"),
    ],
)
def test_plain_posts_get_their_side(models, matcher, text, target, side):
    post = Post("test", "1", text, conversation_id="1")
    (labelled,) = label_all(models, matcher, {post.key: post}, [target])
    assert labelled.targets == {target: side}


@pytest.mark.parametrize(
    ("target", "text", "found"),
    [
        ("Mayor Quillon", "go #teamquillon", True),
        ("the EU", "leave the eu!", True),
        ("the EU", "the queue is long", False),
        ("the Red Sea", "#RedSea attacks", True),
        ("NHS", "#SaveOurNHS", True),
        ("NHS", "ask @NHS_England", True),
        ("AT&T", "AT&amp;T is down", True),
        ("Erdoğan", "Erdogan spoke", True),
        ("北京", "我在北京工作", True),
        ("Twitter", "see https://twitter.com/a", False),
        ("@jay.bsky.social", "@jay.bsky.social hello", True),
        ("@jay@mastodon.social", "@kim@mastodon.social social life on mastodon", False),
        ("5G", "5g masts", True),
        ("C++ (.*)", "anything", False),
        ("tap water makes people sick", "people are nice", False),
        ("#StopTheDam", "we said #stopthedam", True),
    ],
)
def test_where_a_post_names_a_target(target, text, found):
    assert bool(mention(target).search(searchable(text))) == found


def test_only_the_targets_own_handle_is_kept_for_the_pair_model():
    assert addressed("@a @RealQuillon lies, ask @b", "Quillon") == "RealQuillon lies, ask @"


def test_a_shared_neighbour_links_a_post_to_its_target():
    nodes, kinds, links = (each[0] for each in GRAPH.graphs([("Coal is dirty", "wind")]))
    assert (list(nodes[:4]), list(kinds[:4])) == ([3, 1, 2, 0], [TARGET, POST, NEIGHBOUR, 0])
    assert links[:3, :3].tolist() == [[True, False, True], [False, True, True], [True, True, True]]
    assert links.sum() == 7


@given(st.lists(st.sampled_from([*GRAPH.concepts, "other"]), max_size=5), st.booleans())
def test_padding_changes_no_graphs_vector(words, training):
    branch = GraphBranch(len(GRAPH.concepts)).train(training)
    branch.words.normal_()
    for block in branch.blocks:
        block.activate.eval()
    graphs = GRAPH.graphs([(" ".join(words), "wind"), ("", "unknown")])
    nodes, kinds, links = map(torch.tensor, graphs)
    padded = branch(nodes, kinds, links)
    torch.testing.assert_close(padded, branch(nodes[:, :4], kinds[:, :4], links[:, :4, :4]))
    assert not padded[1].any()


def test_variational_topics_part_two_subjects():
    torch.manual_seed(0)
    bags = torch.randint(1, 5, (64, 12)) + 4 * (torch.arange(64) % 2)[:, None]
    topics = VariationalTopics(words=9, topics=2, size=4)
    optimiser = torch.optim.Adam(topics.parameters(), 0.03)
    for _ in range(200):
        optimiser.zero_grad()
        (-topics.elbo(bags)).backward()
        optimiser.step()
    np.testing.assert_allclose(sorted(topics.phi()[:, 1:5].sum(1).tolist()), [0, 1], atol=0.05)


def test_the_discriminators_gradient_is_reversed():
    h = torch.tensor([2.0], requires_grad=True)
    reversed_h = ReversedGradient.apply(h)
    reversed_h.backward()
    assert (reversed_h.item(), h.grad.sign().item()) == (2, -1)


def test_a_table_and_the_assertions_dump_give_the_same_graph(tmp_path):
    table, dump = tmp_path / "edges.tsv", tmp_path / "assertions.csv.gz"
    table.write_bytes('\ufeffCoal\tIsA\t"fuel"\t2\t\r\n\r\nthe\tIsA\tword\t1\r\n'.encode())
    rows = [("/c/en/coal/n", "/c/en/fuel"), ("/c/de/kohle", "/c/en/coal")]
    lines = (f'/a/[x]\t/r/IsA\t{head}\t{tail}\t{{"weight": 2.0}}\n' for head, tail in rows)
    dump.write_bytes(gzip.compress("".join(lines).encode()))
    expected = Commonsense(["", "coal", "fuel"], [[], [2], [1]])
    assert read_commonsense(table) == read_commonsense(dump) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"coal\tIsA\tfuel\t1\ncoal,IsA,rock,1\n", r"edges\.tsv:2 is neither"),
        ("coal\tIsA\tfuel\t1".encode("utf-16"), "not UTF-8"),
        (b"", "no relation"),
    ],
)
def test_a_bad_graph_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "edges.tsv").write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        read_commonsense(tmp_path / "edges.tsv")
