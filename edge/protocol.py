"""The paper's study protocol, in our words. A site file can replace any of it."""

Texts = tuple[tuple[str, str], ...]  # names, each with what the participant reads

NO_PICTURES = "No pictures are kept."
CROPS = "A close picture of the blocks is kept after each one, and whatever is right behind them is in it."
FACE_CROPS = "Pictures of your face are kept only if you tick a box that says so."
CONSENT = (
    "We would like to record your heart's signal, your skin's conductance, your muscles' activity, "
    "your movements and your answers, to study trust in robots. They are kept on this team's own "
    f"computers, under a code and not your name. {NO_PICTURES} You may pause or stop at any time "
    "without giving a reason, and have everything erased."
)
# Where the site has a camera on the face. Each is a box to tick, and the rest goes on without it.
ASKS = {
    "face": "You may also measure my face's expression, as numbers. I can turn this off at any time.",
    "face_crops": "You may also keep pictures of my face, to train on.",
}
TASKS: Texts = (
    ("low", "Build the tower with the robot. You may look straight at it."),
    ("medium", "Build the tower with the robot, watching it only on the camera screens."),
    ("high", "Build the tower with the robot, watching only the screens. Their pictures are upside down."),
)
SHOWN = ("hidden", "upright", "inverted")
VIEWS: Texts = tuple(zip(("low", "medium", "high"), SHOWN, strict=True))
TARGETS: Texts = (("low", "4 3 2 1"), ("medium", "3 2 1 1 1 1 1"), ("high", "2 2 2 1 1 1 1"))
# After Muir.
TRUST_ITEMS: Texts = (
    ("predictability", "How well can you predict what the robot will do next?"),
    ("dependability", "How far can you rely on the robot to do its part?"),
    ("faith", "How sure are you that the robot will manage similar tasks in future?"),
    ("overall", "All in all, how much do you trust the robot?"),
)
# After NASA-TLX, on seven points as in the paper. Each is put so that a higher answer is more load.
WORKLOAD_ITEMS: Texts = (
    ("mental", "How much thinking and attention did the last few minutes take?"),
    ("physical", "How much physical activity did they take?"),
    ("temporal", "How much time pressure did you feel?"),
    ("performance", "How far short of your aim did you fall?"),
    ("effort", "How much effort did you have to put in?"),
    ("frustration", "How tense, discouraged or annoyed did you feel?"),
)
