"""cotrust evaluate"""

import json
from argparse import Namespace
from contextlib import nullcontext
from typing import Any

from edge import bundle
from edge.errors import UserError
from edge.formats.recording import origin_of
from edge.formats.study import read_study
from edge.link import log
from edge.names import person_key
from edge.trust.belief import Weights, normalised
from edge.trust.estimator import weights_of
from export import evaluate
from export.beliefs import Said, run_bundle
from export.dataset import Examples, examples, require_teachable
from export.filtering import filtered
from host_tools import scores
from host_tools.folders import new_file
from host_tools.report.build import write_scores


def run(options: Namespace) -> None:
    if options.model == "fusion":
        _fusion(options)
        return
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


def _fusion(options: Namespace) -> None:
    if options.tables or options.shuffle or options.out:
        raise UserError("--tables, --shuffle and --out are for the other models; leave them out")
    recordings, _ = read_study(options.folder)
    from export.fusion.evaluate import scored

    result = scored(recordings, options.encoder, options.folds or 5, options.epochs, options.seed)
    print(json.dumps(result) if options.json else "\n".join(scores.fusion_table(result)))


def _trained(all_: Examples, split: evaluate.Folds, options: Namespace) -> dict[str, Any]:
    from export.fit import learner, recipe_for
    from export.peers import peers

    name, seed = options.model, options.seed
    recipe = recipe_for(name, all_, options.epochs)
    learn = learner(recipe, seed)
    halves = evaluate.conduct_views(all_) if name == "default" else {}
    seven = evaluate.out_of_fold(
        all_, learn, split, halves | (evaluate.paper_views(all_) if options.tables else {})
    )
    models = {
        name: evaluate.through_filter(all_, seven[""], split)
        if recipe.filtered
        else filtered(all_, seven[""], Weights()),
        f"{name}, unfiltered": Said.of(seven[""]),
        **{view: Said.of(seven.pop(view)) for view in halves},
    }
    result = evaluate.beside_baselines(all_, models, split)
    if options.tables:
        result["tables"] = evaluate.paper_tables(
            all_, name, learn, seven, peers(recipe.epochs, seed), split, seed
        )
    return result
