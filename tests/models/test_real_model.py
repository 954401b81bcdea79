"""A small open model, served by Ollama on loopback, labels made-up reviews. `make test-models` runs it."""

import os
import shutil
import subprocess
from collections import Counter
from itertools import product

import httpx
import pytest

from benchmarks.peers import CACHE, listens
from tests.support.service import TOKEN, Process, eventually, free_port

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
FILES = ["config.json", "model.safetensors", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json"]
REVIEWS = {
    "positive": [
        "I love this {}, it works perfectly.",
        "The best {} I have ever owned.",
        "A great {}, highly recommended.",
    ],
    "negative": [
        "This {} broke after a day. Awful.",
        "The worst {} I have ever bought.",
        "A useless {}. I want a refund.",
    ],
}
THINGS = ["kettle", "phone", "backpack", "lamp", "bicycle", "printer"]


def downloaded():
    (folder := CACHE / MODEL).mkdir(parents=True, exist_ok=True)
    for name in (name for name in FILES if not (folder / name).exists()):
        address, draft = f"https://huggingface.co/{MODEL}/resolve/main/{name}", folder / "draft"
        with httpx.stream("GET", address, follow_redirects=True, timeout=300) as reply, draft.open("wb") as file:
            file.writelines(reply.raise_for_status().iter_bytes())
        draft.rename(folder / name)
    return folder


@pytest.fixture
def ollama(tmp_path):
    program = shutil.which("ollama") or pytest.fail("Put Ollama on PATH, from ollama.com or conda-forge.")
    port = free_port()
    env = os.environ | {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1", "HOME": str(tmp_path)}
    env["OLLAMA_MODELS"] = str(tmp_path / "models")
    (folder := downloaded()).joinpath("Modelfile").write_text("FROM .")
    with subprocess.Popen([program, "serve"], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: listens(port))
            subprocess.run([program, "create", "smol"], env=env, cwd=folder, check=True, capture_output=True)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def test_a_real_model_labels_texts(ollama, tmp_path):
    truths = {form.format(thing): label for label in REVIEWS for form, thing in product(REVIEWS[label], THINGS)}
    with Process(cwd=tmp_path, admin_token=TOKEN, providers__ollama__url=ollama) as service:
        tasks = [{"id": text, "data": text} for text in truths]
        instructions = "Is this product review positive or negative?"
        project = service.api.project([], tasks, labels=list(REVIEWS), instructions=instructions, budget=1)
        settings = {"input_price": 1, "output_price": 2, "concurrency": 1, "max_tokens": 150}
        project.post("/language-models", {"provider": "ollama", "model": "smol"} | settings)
        project.patch(dispatch=True)
        eventually(lambda: not project.get()["counts"]["open"] or project.get("/workers/smol")["paused"], seconds=900)
        answers, [model], money = (
            project.get("/answers")["items"],
            project.get("/language-models")["items"],
            project.money(),
        )

    outcomes = Counter(
        each["reason"] or ("right" if each["label"] == truths[each["task"]] else "wrong") for each in answers
    )
    print(f"{len(truths)} texts, model-labelled by {MODEL}: {dict(outcomes)}. Usage: {model['usage']}")
    assert (len(answers), model["error"]) == (len(truths), None)
    assert outcomes["right"] > outcomes["wrong"]
    assert money == ((model["usage"]["input_tokens"] + 2 * model["usage"]["output_tokens"]) / 1e6, 0)
    assert any(each["meta"] and each["meta"]["rationale"] for each in answers)
