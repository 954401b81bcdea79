"""What a worker is asked."""

import json

from crowdroute.schemas.assignments import Question
from crowdroute.services.state.guidelines import Guidelines


def question(guidelines: Guidelines, principal_set: str | None, swapped: bool = False) -> Question:
    if principal_set:
        asked = sorted(guidelines.mirrored(at) if swapped else at for at in json.loads(principal_set))
        labels = [guidelines.labels[at] for at in asked]
    else:
        labels = [label for label in guidelines.labels if not label.retired]
    names = [label.name for label in labels]
    if not principal_set:
        text = "Which label fits?"
    else:
        text = f"Is it {names[0]}?" if len(names) == 1 else f"Is it one of these: {', '.join(names)}?"
    return Question(
        kind="yes_no" if principal_set else "label",
        text=text,
        labels=names,
        descriptions={
            label.name: told
            for label in labels
            if (told := label.description or (label.side and f"{label.side} is better"))
        },
        instructions=guidelines.instructions,
        guidelines_version=guidelines.version,
    )
