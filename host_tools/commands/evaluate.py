"""cotrust evaluate"""

import json
from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from edge import bundle
from edge.errors import UserError
from edge.formats.recording import origin_of
from edge.formats.study import read_study
from edge.link import log
from edge.names import person_key
from edge.trust.belief import normalised
from edge.trust.estimator import weights_of
from export import evaluate
from export.beliefs import Said, run_bundle
from export.dataset import Examples, examples, require_teachable
from host_tools import scores
from host_tools.folders import new_file
from host_tools.report.build import write_scores


def run(options: Namespace) -> None:
    if options.bundle and options.tables:
        raise UserError("--tables trains its own models; leave out --bundle")
    with new_file(options.out) if options.out else nullcontext() as draft:
        recordings, _ = read_study(options.folder)
        given = bundle.load("trust", options.bundle) if options.bundle else None
        if given:
            met = set(map(person_key, given.manifest["trained_on"]["operators"]))
            if not (new := [each for each in recordings if person_key(each.about.operator) not in met]):
                raise UserError(
                    "the bundle was made from all of these people; score it on others, or leave out --bundle"
                )
            if len(new) < len(recordings):
                log.warning(
                    "%d sessions are left out, of people that the bundle was made from",
                    len(recordings) - len(new),
                )
            recordings = new
        all_ = examples(recordings)
        require_teachable(all_)
        all_ = evaluate.shuffled(all_, options.seed) if options.shuffle else all_
        split = evaluate.person_folds(all_, options.folds, options.seed)
        if given:
            weights = weights_of(given)
            said = Said.of(normalised(run_bundle(given, all_)[0], weights.levels), weights)
            result = evaluate.beside_baselines(all_, {given.manifest["model"]["name"]: said}, split)
        else:
            result = _trained(all_, split, options)
        result |= {"origin": origin_of(recordings), "shuffled": options.shuffle}
        if draft:
            write_scores(options.folder.resolve().name, result, draft)
    if options.json:
        print(json.dumps(result))
    else:
        print(
            f"Origin of the data: {result['origin']}{'; ratings shuffled' * options.shuffle}.",
            *scores.table(result),
            *scores.paper_tables(result),
            sep="\n",
        )


def _trained(all_: Examples, split: evaluate.Folds, options: Namespace) -> dict[str, Any]:
    from export.fit import RECIPES, learner
    from export.peers import peers

    name, seed = options.model, options.seed
    recipe = replace(RECIPES[name], epochs=options.epochs or RECIPES[name].epochs)
    learn = learner(recipe, seed)
    seven = evaluate.out_of_fold(all_, learn, split, evaluate.paper_views(all_) if options.tables else None)
    models = {
        name: evaluate.through_filter(all_, seven[""], split),
        f"{name}, unfiltered": Said.of(seven[""]),
    }
    result = evaluate.beside_baselines(all_, models, split)
    if options.tables:
        result["tables"] = evaluate.paper_tables(
            all_, name, learn, seven, peers(recipe.epochs, seed), split, seed
        )
    return result
