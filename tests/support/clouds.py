"""Tasks with features that a model can learn from."""

import numpy as np


def pool(size, seed=0, gap=1.5):
    """Two clouds along the first feature, whose scale is a thousandth of the second's."""
    rng = np.random.default_rng(seed)
    sides = np.arange(size) % 2 * 2 - 1
    points = (rng.normal(size=(size, 2)) + np.outer(sides, [gap, 0])) * [1, 1000]
    truths = {f"t{seed}-{i}": "cat" if x < 0 else "dog" for i, x in enumerate(points[:, 0])}
    return [{"id": id, "features": point.tolist()} for id, point in zip(truths, points, strict=True)], truths


def teach(project, truths, count):
    rows = "".join(f"{task},w0,{label}\n" for task, label in list(truths.items())[:count])
    project.load("answers", f"task,worker,label\n{rows}")
    return project.get("/model")


def specialists(api, differ=True):
    """Eight simulated workers. If they differ, the even ones know law, and the odd ones medicine."""
    rng, rows = np.random.default_rng(0), ["task,worker,label"]
    tasks = [{"id": f"t{at}", "topic": ("law", "medicine")[at % 2]} for at in range(300)]
    project = api.project(8, tasks, reliability="learned")
    for at, truth in enumerate(rng.integers(2, size=len(tasks))):
        for worker in range(8):
            chance = (0.97 if worker % 2 == at % 2 else 0.6) if differ else 0.8
            rows.append(f"t{at},w{worker},{('cat', 'dog')[truth ^ (rng.random() > chance)]}")
    project.load("answers", "\n".join(rows))
    project.post("/refit")
    return project
