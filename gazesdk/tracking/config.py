"""Every constant of tracking, with its reason. Work is counted in passes of the near detector."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Config:
    max_faces: int = 4
    min_confidence: float = 0.5
    min_face: float | None = None  # pixels; None searches the whole frame as one tile
    people: bool = False
    hands: bool = False

    # Prediction
    compensates_motion: bool = False  # near faces move by little of their size in a frame, and need none
    # Correlations with the frame before. Below the first, someone may have come in. Below the second it may
    # be a cut, and a track goes on only if its own face is as alike as the third.
    same_scene: float = 0.9
    related_scene: float = 0.7
    same_face: float = 0.75
    matched: float = 0.6  # with a face's template, to go by the match and not by the motion model
    unchanged_level: float = 2.0  # when most of the scene changes by less than this, there was no cut
    least_move: float = 0.03  # face sizes; a smaller prediction is noise, and would keep a crop from settling
    crossing_speed: float = 0.5  # face sizes a second between two that touch; slower ones stand side by side

    # Seconds from one keyframe to the next
    calm_seconds: float = 1.0
    steady_seconds: float = 3.0  # for a calm face whose thumbnail is also as alike as this
    steady_face: float = 0.92
    early_seconds: float = 0.2  # when the face has turned, or the networks differ
    doubted_seconds: float = 0.3  # for a face that only the detector vouches for
    keyframes_per_second: float = 5.0  # the budget for each face
    urgent_share: float = 1.0  # of all tracks, how many may get a keyframe or a re-detection out of turn

    # A look for hands costs ten frames. So a head's surroundings are compared this often with what they were
    # at the last look, and the more they have changed the sooner the next comes: at once, if a hand is at the
    # face.
    hand_seconds: float = 0.2
    hand_turns: tuple[tuple[float, float], ...] = (
        (0.7, 0.4),
        (0.88, 1.6),
        (0.98, 6.0),
    )  # correlation, seconds

    # Seconds from one search of a tile to the next
    empty_seconds: float = 0.2  # with nobody in view
    room_seconds: float = 1.0  # with room for another face
    full_seconds: float = 8.0  # with none, when only `skipped` can change; the near detector keeps its pace
    max_skips: int = 3  # turns in a row on which a tile is not searched, since nothing in it has changed
    work_per_second: float = 18.0  # the detectors' budget
    max_work_per_second: float = 360.0  # the most that a frame with many tiles may raise it to
    max_debt: float = 10.0  # so that a stream of cuts with nobody in it costs no whole search each time
    tiles_per_frame: int = 1

    # Tiles, with `min_face`
    tile_span: float = (
        7.5  # smallest faces; that is 26 of the far detector's pixels, under which it misses more
    )
    tile_overlap: float = 0.2  # a face up to this share of a tile is whole in some tile
    tile_step: float = 2.5  # from one size to the next, whose smallest face is well within that overlap
    smallest_kept: float = 0.6  # of `min_face`; people differ on where a face ends
    sweep_seconds: float = 4 / 3  # for all tiles, as far as `tiles_per_frame` allows
    # Tracked faces come first: each takes this share of the detectors' budget, down to the least.
    budget_per_face: float = 0.0
    least_budget: float = 0.3
    # Shares of `min_confidence`. A small face scores low, so a proposal needs only the first. The near
    # detector is then shown the place enlarged, and the mean of the two must reach the second.
    proposal: float | None = None
    verified: float = 0.75
    head_proposal: float = 0.3  # the head detector's score; the head network has the last word

    # Association
    memory_seconds: float = 1.0  # a face that comes back within this keeps its id
    retry_seconds: float = 0.09  # between re-detections of a lost face, while others are in view
    region_span: float = 2.2  # face sizes; a window that suits the near detector
    reach: float = 1.0  # face sizes from where a face was lost
    skipped_reach: float = 4.0  # the same for a face with no room, which is seen only now and then
    # A new track needs one of these, as shares of the way from `min_confidence` to 1. The mesh doubts masked
    # and far-turned faces, and the detectors fire on the odd hand or shirt.
    sure_detector: float = 0.5
    sure_mesh: float = 0.0
    witnessed_detector: float = 0.0  # with two eyes or a sure head in view
    sure_head: float = 0.97  # the head network's presence
    # And its doubt in degrees, which is large for round things that are no heads. A head that shows its face
    # reads better than one that does not.
    witness_sigma: float = 28.0
    faceless_sigma: float = 50.0

    def level(self, share: float) -> float:
        return self.min_confidence + share * (1 - self.min_confidence)


def config_for(
    max_faces: int,
    min_confidence: float,
    min_face: float | None = None,
    people: bool = False,
    hands: bool = False,
) -> Config:
    config = Config(max_faces, min_confidence, min_face, people, hands)
    if min_face is None:
        return config
    return replace(
        config,
        compensates_motion=True,  # a small face can move by its own width between frames
        reach=1.5,
        # Every frame of a crowd must cost about the same, so faces take turns. The search rests only
        # in a frame so small that all its tiles have just had theirs.
        keyframes_per_second=1.0,
        urgent_share=0.05,
        empty_seconds=0.2,
        room_seconds=0.2,
        full_seconds=0.2,
        work_per_second=90.0,
        tiles_per_frame=4,
        budget_per_face=0.04,
        # Tiles give a hundred times as many places to err in, so a likely face is not enough.
        proposal=0.4,
        sure_detector=0.4,
        sure_mesh=0.96,
        witnessed_detector=0.2,
        sure_head=0.996,
    )
