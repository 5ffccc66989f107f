"""What pairsmith asks of an algorithm. Each folder beside this file answers for one."""

from pairsmith.spec.spec import Spec


class Algorithm:
    """One algorithm, applied to one tokenizer's model. A method imports its part only when it is called."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
