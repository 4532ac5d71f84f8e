import cv2
import numpy as np
import pytest

import linepatrol
from linepatrol.media.image_io import Photo
from linepatrol.register import matching
from linepatrol.register.linking import Edge, Node, NodeGroups, find_edges_within_flight
from linepatrol.register.matching import MatchPhoto, PhotoMatcher
from linepatrol.register.merge_suggestions import suggest_merges
from linepatrol.register.registration import encode_reference_image
from linepatrol.utils.progress import ignore_progress
from support.register_flights import warp_image

SIZE_WH = (256, 192)
DISC_PITCH_PX = 18


def render_string(seed):
    """Return identical discs on a random background."""
    noise = np.random.default_rng(seed).integers(0, 200, (24, 32, 3), np.uint8)
    pixels = cv2.resize(noise, SIZE_WH, interpolation=cv2.INTER_CUBIC)
    pixels[:, 100:156] = 90
    for index in range(11):
        cv2.ellipse(pixels, (128, 6 + index * DISC_PITCH_PX), (24, 6), 0, 0, 360, (250,) * 3, -1)
    return pixels


def get_disc_box(index, matrix=None):
    center = np.array([128, 6 + index * DISC_PITCH_PX])
    center = center if matrix is None else matrix @ [*center, 1]
    return [*(center - (24, 8)), *(center + np.array([24, 8]))]


def make_photo(pixels, pose=(None,) * 4):
    jpeg = encode_reference_image(Photo.from_array(pixels))
    return MatchPhoto("tower", SIZE_WH, pose, lambda: jpeg)


def make_node(key, photo, box, label="broken", **fields):
    return Node(key, photo, box, frozenset([label]), **fields)


def link_nodes(nodes):
    edges = find_edges_within_flight(PhotoMatcher(), nodes, set(nodes), ignore_progress)
    return {frozenset((edge.reference.key, edge.node.key)) for edge in edges}


@pytest.mark.parametrize("seed", range(4))
def test_only_the_same_disc_and_class_is_linked(seed):
    rng, pixels = np.random.default_rng(seed), render_string(seed)
    pixels_of_view, matrix = warp_image(pixels, rng.uniform(-5, 5), rng.uniform(1, 1.1), 0.7)
    # A shift by one disc puts the neighbor exactly where the defect was.
    view = make_photo(np.roll(pixels_of_view, DISC_PITCH_PX, axis=0))
    matrix[1, 2] += DISC_PITCH_PX
    nodes = [make_node(index, view, get_disc_box(index, matrix)) for index in (3, 4, 5)]
    nodes.append(make_node("other class", view, get_disc_box(4, matrix), "flashover"))
    nodes.append(make_node("original", make_photo(pixels), get_disc_box(4)))
    assert link_nodes(nodes) == {frozenset(("original", 4))}


@pytest.mark.parametrize("other_pose", [(34.51, 114.0, 0, 0), (34.5, 114.0, 170, 0)])
def test_incompatible_pose_is_not_registered(other_pose):
    photos = [make_photo(render_string(0), pose) for pose in ((34.5, 114.0, 0, 0), other_pose)]
    assert not link_nodes([make_node(i, photo, get_disc_box(4)) for i, photo in enumerate(photos)])


def test_large_tower_is_matched_with_a_bounded_count_of_registrations(monkeypatch):
    registrations, registration_type = [], matching.Registration
    monkeypatch.setattr(matching, "_MAX_CANDIDATE_COUNT", 2)
    monkeypatch.setattr(
        matching,
        "Registration",
        lambda *pair: registrations.append(pair) or registration_type(*pair),
    )
    nodes = [make_node("black", make_photo(np.zeros((192, 256, 3), np.uint8)), get_disc_box(4))]
    for seed in range(6):
        view, matrix = warp_image(render_string(seed))
        nodes.append(make_node(f"a{seed}", make_photo(render_string(seed)), get_disc_box(4)))
        nodes.append(make_node(f"b{seed}", make_photo(view), get_disc_box(4, matrix)))
    assert link_nodes(nodes) == {frozenset((f"a{seed}", f"b{seed}")) for seed in range(6)}
    assert len(registrations) <= 2 * len(nodes)


def test_groups_keep_identities_photos_and_phases_apart():
    old, other_old = (make_node(key, key, [], phase="A") for key in "ab")
    new, same_photo = (make_node(key, "new photo", []) for key in "cd")
    other_phase = make_node("e", "e", [], phase="B")
    groups = NodeGroups(
        ([n] for n in (old, other_old, new, same_photo, other_phase)), {old, other_old}
    )
    best = Edge(old, new, 0.9)
    edges = [
        Edge(other_old, new, 0.8),
        Edge(old, same_photo, 0.7),
        Edge(new, other_phase, 0.6),
        best,
    ]
    assert groups.select_edges(edges) == [best]


def test_suggested_merges_are_cached_and_follow_decisions(copy_run, monkeypatch):
    review = linepatrol.Review(copy_run("june"), "reviewer")
    assert [s.numbers for s in suggest_merges(review.folder)] == [["P1-1", "P2-1"]]
    monkeypatch.delattr("linepatrol.register.run_photos.read_photo")
    review.change("P2-1", state="confirmed")
    assert [s.numbers for s in suggest_merges(review.folder)] == [["P2-1", "P1-1"]]
    review.change("P1-1", state="rejected")
    assert suggest_merges(review.folder) == []
    review.merge("P1-1", ["P2-1"])
    assert suggest_merges(review.folder) == []
