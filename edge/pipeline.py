"""Events in, estimates out. No I/O, threads or clock: the same events give the same estimates."""

from edge.bundle import Bundle
from edge.events import Event, Head, Settings, Tick
from edge.trust.estimate import Estimate
from edge.trust.estimator import Estimator
from edge.windows import Windower


class Pipeline:
    def __init__(self, settings: Settings, bundle: Bundle) -> None:
        self.start = settings.t  # which an estimate's time counts from
        self.windower = Windower(settings)
        self.estimator = Estimator(settings, bundle)

    def feed(self, event: Event) -> list[Estimate]:
        if isinstance(event, Tick):
            self.estimator.age(event.t)
        elif isinstance(event, Head):
            self.estimator.head = event
        return [self.estimator.step(window, event.t) for window in self.windower.feed(event)]
