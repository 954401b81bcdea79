"""A stand-in for the parts of Label Studio that are used. `make test-label-studio` runs these tests on the real one."""

import json
import secrets
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from urllib.parse import parse_qs
from xml.etree import ElementTree

import httpx
from fastapi import FastAPI, HTTPException, Request, Response

from crowdroute import server

STAMP = "%Y-%m-%dT%H:%M:%S.%fZ"


def now():
    return datetime.now(UTC).strftime(STAMP)


class Rows(dict):
    def __missing__(self, id):
        raise HTTPException(404)

    def add(self, **row):
        id = max(self, default=0) + 1  # as on SQLite, a deleted number can come again
        self[id] = {"id": id, "created_at": (time := now()), "updated_at": time} | row
        return self[id]

    def of(self, **fields):
        return [row for row in list(self.values()) if fields.items() <= row.items()]


def application(admin_token):
    app = FastAPI()
    users, projects, tasks, annotations, predictions, webhooks = (Rows() for _ in range(6))
    tokens, personal, locks = {f"Token {admin_token}": users.add(email="admin@example.com")["id"]}, {}, {}

    def route(method, path):
        """The handler takes the user, the body or else the query, and the numbers in the path."""

        def register(handler):
            async def handle(request: Request):
                if (user := tokens.get(request.headers.get("authorization"))) is None:
                    raise HTTPException(401)
                given = json.loads(body) if (body := await request.body()) else dict(request.query_params)
                return handler(user, given, *map(int, request.path_params.values()))

            app.add_api_route(f"/api/{path}", handle, methods=[method])

        return register

    def ring(project, action):
        for hook in webhooks.of(project=project):
            with suppress(httpx.HTTPError):
                bell.post(hook["url"], json={"action": action}, headers=hook["headers"])

    def recount(task, action=None):
        task["is_labeled"] = len(annotations.of(task=task["id"], was_cancelled=False)) >= task["overlap"]
        if action:
            task["updated_at"] = now()
            ring(task["project"], action)

    def annotate(task, **fields):
        return annotations.add(task=task, **{"was_cancelled": False, "updated_by": None} | fields)

    @app.api_route("/user/signup/", methods=["GET", "POST"])
    async def sign_up(request: Request, response: Response):
        response.set_cookie("csrftoken", "x")
        for email in parse_qs((await request.body()).decode()).get("email", ()):
            response.set_cookie("user", users.add(email=email)["id"])

    @app.get("/api/current-user/token")
    def legacy_token(request: Request):
        tokens[f"Token {(token := secrets.token_hex(20))}"] = int(request.cookies["user"])
        return {"token": token}

    @app.post("/api/token/refresh/")
    def exchange(body: dict):
        if body["refresh"] not in personal:
            raise HTTPException(401)
        for earlier in [name for name in tokens if name.startswith("Bearer")]:  # as if they had expired
            del tokens[earlier]
        tokens[f"Bearer {(token := secrets.token_hex(8))}"] = personal[body["refresh"]]
        return {"access": token}

    @route("POST", "token/")
    def _(user, given):
        personal[token := f"head.{secrets.token_hex(20)}.mark"] = user
        return {"token": token}

    @route("POST", "projects/")
    def _(user, given):
        tags = ElementTree.fromstring(given["label_config"]).iterfind(".//*[@toName]")
        parsed = {tag.get("name"): {"type": tag.tag, "labels": [each.get("value") for each in tag]} for tag in tags}
        return projects.add(**{"maximum_annotations": 1, "model_version": "", "parsed_label_config": parsed} | given)

    @route("PATCH", "projects/{id}/")
    def _(user, given, id):
        if given.get("model_version") and not predictions.of(project=id, model_version=given["model_version"]):
            raise HTTPException(400)
        if given.get("maximum_annotations") not in (None, projects[id]["maximum_annotations"]):
            for task in tasks.of(project=id):
                task["overlap"] = given["maximum_annotations"]
                recount(task)
        projects[id].update(given)

    @route("POST", "projects/{id}/import")
    def _(user, given, id):
        made = [tasks.add(project=id, data=each["data"], overlap=projects[id]["maximum_annotations"]) for each in given]
        for task, each in zip(made, given, strict=True):
            for annotation in each.get("annotations", ()):
                annotate(task["id"], **annotation)
            recount(task)
        ring(id, "TASKS_CREATED")

    @route("POST", "predictions/")
    def _(user, given):
        if given["task"] not in tasks or not 0 <= given["score"] <= 1:
            raise HTTPException(400)
        return predictions.add(project=tasks[given["task"]]["project"], **given)

    @route("GET", "projects/{id}/next/")
    def _(user, given, id):
        locks.pop(user, None)
        seen, scores = {each["task"] for each in annotations.of(completed_by=user)} | set(locks.values()), {}
        if projects[id].get("sampling") == "Uncertainty sampling":
            for each in predictions.of(model_version=projects[id]["model_version"]):
                scores[each["task"]] = min(each["score"], scores.get(each["task"], 1))
        offered = [task["id"] for task in tasks.of(project=id, is_labeled=False) if task["id"] not in seen]
        locks[user] = min(offered, key=lambda task: scores.get(task, 2), default=0)
        return tasks[locks[user]]

    @route("GET", "tasks/")
    def _(user, given):
        found, view = tasks.of(project=projects[int(given["project"])]["id"]), json.loads(given.get("query", "{}"))
        for each in view.get("filters", {}).get("items", ()):
            field, value = each["filter"].rpartition(":")[2], each["value"]
            found = [t for t in found if t[field] > value or (t[field] == value and each["operator"] != "greater")]
        if "selectedItems" in view:
            found = [task for task in found if task["id"] in view["selectedItems"]["included"]]
        page = found[: int(given["page_size"])]
        if given.get("fields") == "all":
            page = [task | {"annotations": annotations.of(task=task["id"])} for task in page]
        return {"total": len(found), "tasks": page}

    @route("POST", "tasks/{id}/annotations/")
    def _(user, given, id):
        annotation = annotate(tasks[id]["id"], **{"completed_by": user, "updated_by": user} | given)
        locks.pop(user, None)
        recount(tasks[id], "ANNOTATION_CREATED")
        return annotation

    @route("DELETE", "tasks/{id}/")
    def _(user, given, id):
        for rows in (annotations, predictions):
            for row in rows.of(task=id):
                del rows[row["id"]]
        ring(tasks.pop(id)["project"], "TASKS_DELETED")

    @route("PATCH", "annotations/{id}/")
    def _(user, given, id):
        annotations[id].update(given, updated_by=user, updated_at=now())
        recount(tasks[annotations[id]["task"]], "ANNOTATION_UPDATED")

    route("DELETE", "annotations/{id}/")(lambda _, __, id: recount(tasks[annotations.pop(id)["task"]], "DELETED"))
    route("PATCH", "tasks/{id}/")(lambda _, given, id: tasks[id].update(given, updated_at=now()))
    route("GET", "projects/{id}/")(lambda _, __, id: projects[id])
    route("GET", "users/")(lambda *_: users.of())
    route("GET", "predictions/")(lambda _, given: predictions.of(task=int(given["task"])))
    route("DELETE", "predictions/{id}/")(lambda _, __, id: predictions.pop(id))
    route("POST", "webhooks/")(lambda _, given: webhooks.add(**given))
    route("GET", "webhooks/")(lambda _, given: webhooks.of(project=int(given["project"])))
    route("DELETE", "webhooks/{id}/")(lambda _, __, id: webhooks.pop(id))
    bell = httpx.Client(timeout=1, trust_env=False, verify=False, limits=httpx.Limits(max_keepalive_connections=0))
    return app


@contextmanager
def running():
    """Gives its address, and its admin's legacy token."""
    token = secrets.token_hex(20)
    with server.listen("127.0.0.1", 0) as listener, server.in_background(application(token), listener) as url:
        yield url, token
