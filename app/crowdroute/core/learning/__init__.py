"""The default model, which learns whom to trust from the answers. docs/model.md explains it.

views        what a view of the crowd holds: each worker's record, and the rates that follow from it
batches      the arithmetic of answers, in runs of whole tasks
em           fitting the two views, and weighing one against the other
groups       workers who count as one voice
unanimity    how far a group can be trusted when it agrees
correlation  how often the others' errors coincide
drift        workers who have got worse
evidence     what the fitted views make of each task
pool         from a task's evidence to its belief
calibration  tuning that step to an audit
parameters   what a fit stores
fitting      `fit`, which puts these in order
model        `LearnedModel`, which serves requests between fits
"""

from crowdroute.core.learning.fitting import Fit, fit
from crowdroute.core.learning.model import LearnedModel

__all__ = ["Fit", "LearnedModel", "fit"]
