"""From the training options to what counting and the learner take. `extend` and `prune` use this too."""

from functools import partial

from pairsmith.corpus.resources import Resources
from pairsmith.counting.plan import Sample
from pairsmith.encoding.pieces import PieceEncoder
from pairsmith.models.learning import Learner, LearningTools, TokenLimits
from pairsmith.models.table import algorithm_of
from pairsmith.spec.spec import Spec
from pairsmith.training.settings import TrainingOptions


def sample_of(options: TrainingOptions) -> Sample:
    return Sample(options.sample_ratio or 1.0, options.seed)


def tools_of(resources: Resources) -> LearningTools:
    return LearningTools(partial(PieceEncoder, threads=resources.threads), resources.progress, resources.threads)


def limits_of(options: TrainingOptions) -> TokenLimits:
    return TokenLimits(
        min_frequency=options.min_frequency,
        max_token_length=options.max_token_length,
        whole_characters=options.whole_characters,
    )


def learner_for(spec: Spec, options: TrainingOptions, resources: Resources) -> Learner:
    """A learner that goes on from the spec's model."""
    return algorithm_of(spec).learner(limits_of(options), tools_of(resources))
