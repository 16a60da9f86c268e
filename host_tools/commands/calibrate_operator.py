"""cotrust calibrate operator"""

import json
from argparse import Namespace
from pathlib import Path

from edge import bundle
from edge.errors import UserError
from edge.formats import profile, study
from edge.formats.recording import Recording
from edge.link import log
from edge.names import person_key
from edge.site import DEFAULT_STATE
from edge.trust.fitting import LEAST_RATINGS
from export.profile import calibrate
from host_tools.sites import site_if_any

_RECORD = f"record a shift with {LEAST_RATINGS} ratings or more"


def run(options: Namespace) -> None:
    site = site_if_any(options.config)
    trust = bundle.load("trust", options.bundle or (site.bundle("trust") if site else None))
    folder = options.out or (site.state if site else DEFAULT_STATE) / profile.FOLDER
    places = options.files or [site.recordings if site else DEFAULT_STATE / "recordings"]
    result = calibrate(_theirs(places, options.operator), trust, folder)
    if options.json:
        print(json.dumps(result))
        return
    scores = result["scores"]
    print(f"{result['ratings']} ratings. Brier score on those that were not fitted, where lower is better:")
    for name, about in (
        ("new", "the new profile"),
        ("old", "what is in use"),
        ("usual", "their usual rating"),
        ("cp_alone", "the outcomes alone"),
    ):
        print(f"  {scores[name]:.3f}  {about}")
    print(
        f"Saved {result['path']}; their next shift loads it."
        if result["saved"]
        else f"Nothing was changed: {result['why']}."
    )
    if result["trained_on"]:
        print(f"The bundle was trained on {result['trained_on']} of the ratings, so those prove nothing.")
    if result["state"] == "calibrated":
        print("The profile is calibrated.")
    elif result["origin"] != "people":
        print(f"It stays provisional: the recordings' origin is {result['origin']}, not people.")
    elif result["more_ratings"] is None:
        print("It stays provisional, and is no better than the baselines; collect more, high and low.")
    else:
        print(f"It stays provisional. At this rate it needs about {result['more_ratings']} more ratings.")


def _theirs(places: list[Path], operator: str | None) -> list[Recording]:
    if missing := [place for place in places if not place.exists()]:
        raise UserError(f"{missing[0]} does not exist; record a shift, or name their recordings")
    paths = [path for place in places for path in (study.paths_in(place) if place.is_dir() else [place])]
    whose = {}
    for path in paths:
        try:
            whose[path] = person_key(study.read_about(path).operator)
        except UserError as error:
            if path in places:
                raise
            log.warning("left out: %s", error)  # one damaged file must not stop everyone's calibration
    people = sorted(set(whose.values()))
    if not people or (operator and person_key(operator) not in people):
        raise UserError(f"there is no recording of that operator; {_RECORD}")
    if not operator and len(people) > 1:
        raise UserError(
            f"the recordings are of {len(people)} people; pick one with --operator, as in {people[0]!r}"
        )
    wanted = person_key(operator or people[0])
    sessions = study.join_parts([study.read_one(path) for path in whose if whose[path] == wanted])
    if not (counted := [session for session in sessions if not session.about.pilot]):
        raise UserError(f"their sessions are all pilots; {_RECORD}")
    return counted
